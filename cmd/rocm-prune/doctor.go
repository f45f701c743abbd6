package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/prune"
)

func newDoctorCommand() *cobra.Command {
	var (
		opts   prune.DoctorOptions
		asJSON bool
	)
	command := &cobra.Command{
		Use: "doctor [PROGRAM]", SuggestFor: []string{"diagnose"},
		Short: "Say why a program does not use the GPU",
		Long: `doctor follows the chain from the driver to PROGRAM, on this machine and with these variables.
It changes nothing, and does not run PROGRAM. If a step is broken, it says how to fix it, and exits with 3.`,
		Example: "  rocm-prune doctor\n  rocm-prune doctor ./llama-server --rocm ~/rocm",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return needs("PROGRAM", 1)(command, args)
		},
		RunE: func(command *cobra.Command, args []string) (err error) {
			opts.Program = strings.Join(args, "")
			diagnosis, err := prune.Doctor(command.Context(), opts)
			switch {
			case diagnosis.FormatVersion == 0:
				return err
			case asJSON:
				return cmp.Or(printJSON(diagnosis), err)
			}
			return cmp.Or(printChain(diagnosis.Links), err)
		},
	}
	command.Flags().StringVar(&opts.ROCm, "rocm", "", "the install in `DIR` (default: the one that PROGRAM loads, or else ROCM_PATH)")
	addRulesFlag(command.Flags(), &opts.RulesFile)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON, with where each library is found")
	return command
}

func printChain(links []prune.ChainLink) error {
	var rows [][]string
	for _, link := range links {
		rows = append(rows, []string{string(link.State), link.Name, link.Text})
		if link.Remedy != "" {
			rows = append(rows, []string{"", "", "-> " + link.Remedy})
		}
	}
	return printTable(rows)
}
