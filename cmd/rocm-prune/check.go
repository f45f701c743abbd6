package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/bundle"
)

// mostFindings keeps a screen readable. --verbose and --json show all.
const mostFindings = 50

func addCheckFlags(flags *pflag.FlagSet, o *prune.Options, system *[]string) {
	flags.VarP(list(&o.Targets, "LIST"), "targets", "t", "these GPUs (default: all that the tree has)")
	addAllowUnknownFlag(flags, o)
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
			opts, err := checkOptions(command.Context(), c, &o, system)
			if err != nil {
				return err
			}
			report, err := bundle.Check(command.Context(), args[0], opts)
			switch {
			case report.FormatVersion == 0:
				return err
			case asJSON:
				return cmp.Or(printJSON(report), err)
			}
			return cmp.Or(showCheck(c, args[0], &report, verbose), err)
		},
	}
	addCheckFlags(command.Flags(), &o, &system)
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "list all findings, and where each library is found")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func checkOptions(ctx context.Context, c *console, o *prune.Options, system []string) (bundle.CheckOptions, error) {
	rs, err := prune.LoadRules(ctx, o.RulesFile)
	return bundle.CheckOptions{Targets: o.Targets, Rules: rs, AllowUnknown: o.AllowUnknown, System: system, OnWarning: c.warn}, err
}

func showCheck(c *console, dir string, r *bundle.CheckReport, verbose bool) error {
	if verbose {
		if err := printNeeds(r.Binaries); err != nil {
			return err
		}
	}
	showFindings(c, "warning", r.Warnings, verbose)
	if len(r.Faults) > 1 { // a single one is the error
		showFindings(c, "fault", r.Faults, verbose)
	}
	if len(r.Faults) == 0 {
		c.notef("%s passes with %s: checked %s, %s, and %s of a receipt", dir,
			text.Count(len(r.Warnings), "warning"), text.Count(len(r.Binaries), "binary"),
			text.Count(len(r.Targets), "target"), text.Count(r.ReceiptFiles, "entry"))
		showSystem(c, r.System)
	}
	return nil
}

func showFindings(c *console, kind string, findings []bundle.Finding, all bool) {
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

func printNeeds(binaries []bundle.Binary) error {
	var lines strings.Builder
	for _, b := range binaries {
		for _, need := range b.Needs {
			lines.WriteString(text.Printable(fmt.Sprintf("needs: %s: %s => %s", b.Path, need.Name, cmp.Or(need.Path, "not in the tree"))) + "\n")
		}
	}
	return printText(lines.String())
}
