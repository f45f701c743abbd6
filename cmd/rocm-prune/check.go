package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/check"
	"github.com/rocm-prune/rocm-prune/internal/rules"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

// mostFindings keeps a screen readable. --verbose and --json show all.
const mostFindings = 50

func addCheckFlags(flags *pflag.FlagSet, o *prune.Options, system *[]string) {
	flags.VarP(list(&o.Targets, "LIST"), "targets", "t", "these GPUs (default: all that the tree has)")
	flags.BoolVar(&o.AllowUnknown, "allow-unknown", false, "accept a target that the rules do not know")
	flags.Var(list(system, "NAME"), "system", "a library that the user's system provides; repeatable")
	addRulesFlag(flags, &o.RulesFile)
}

func newCheckCommand(c *console) *cobra.Command {
	var (
		o               prune.Options
		system          []string
		asJSON, verbose bool
	)
	command := &cobra.Command{
		Use:   "check DIR",
		Short: "Prove an install or an unpacked bundle complete, without a GPU",
		Long: `Every library must resolve as the loader would resolve it, no link may dangle, each target must
have all that its rocBLAS and hipBLASLt indexes name, and all files must match their receipt.
What the receipt shows that the input lacked is a warning. Anything else is a fault, and exit 3.`,
		Args: needs("DIR", 1),
		RunE: func(command *cobra.Command, args []string) error {
			rs, selection, err := selectTargets(command.Context(), c, &o)
			if err != nil {
				return err
			}
			subject, err := check.Open(args[0], rs)
			if err != nil {
				return err
			}
			result, err := check.Run(command.Context(), subject, check.Options{Rules: rs, Selection: selection, System: rules.LibraryNames(system)})
			switch {
			case err != nil:
				return err
			case asJSON:
				return cmp.Or(printJSON(result), result.Err())
			case verbose:
				err = printNeeds(result.Binaries)
			}
			showFindings(c, "warning", result.Warnings, verbose)
			if len(result.Faults) > 1 {
				showFindings(c, "fault", result.Faults, verbose)
			} else if len(result.Faults) == 0 {
				c.notef("%s passes with %s: checked %s, %s, and %s of a receipt", args[0],
					text.Count(len(result.Warnings), "warning"), text.Count(len(result.Binaries), "binary"),
					text.Count(len(result.Targets), "target"), text.Count(result.ReceiptFiles, "entry"))
				showSystem(c, result.System)
			}
			return cmp.Or(err, result.Err())
		},
	}
	addCheckFlags(command.Flags(), &o, &system)
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "list all findings, and where each library is found")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func showFindings(c *console, kind string, findings []check.Finding, all bool) {
	prefix := "rocm-prune: " + kind + ": "
	for i, finding := range findings {
		if i == mostFindings && !all {
			c.say(kind, prefix, fmt.Sprintf("and %d more", len(findings)-i))
			return
		}
		c.say(kind, prefix, finding.String())
	}
}

func showSystem(c *console, libraries []string) {
	if len(libraries) > 0 {
		c.note("the system must provide: " + strings.Join(libraries, ", "))
	}
}

func printNeeds(binaries []check.Binary) error {
	var lines strings.Builder
	for _, b := range binaries {
		for _, need := range b.Needs {
			lines.WriteString(text.Printable(fmt.Sprintf("needs: %s: %s => %s", b.Path, need.Name, cmp.Or(need.Path, "not in the tree"))) + "\n")
		}
	}
	return printText(lines.String())
}
