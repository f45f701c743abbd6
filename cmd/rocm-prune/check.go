package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/bundle"
)

// mostFindings limits the findings that are printed, to keep the screen readable. --verbose and
// --json show all.
const mostFindings = 50

// demands holds the flags that check and bundle share.
type demands struct{ bundle.CheckOptions }

func (d *demands) addFlags(flags *pflag.FlagSet) {
	flags.VarP(list(&d.Targets, "LIST"), "targets", "t", "these GPUs (default: all that the tree has)")
	addAllowUnknownFlag(flags, &d.AllowUnknown)
	flags.Var(list(&d.System, "NAME"), "system", "a library that the user's system provides; repeatable")
	flags.StringVar(&d.MaxGlibc, "max-glibc", "", "fail if a binary needs a newer glibc than `VERSION`, as in 2.35")
	flags.BoolVar(&d.Strict, "strict", false, "fail on any warning")
	addRulesFlag(flags, &d.RulesFile)
}

func (d *demands) options(c *console) bundle.CheckOptions {
	opts := d.CheckOptions
	opts.OnWarning = c.warn
	return opts
}

func newCheckCommand(c *console) *cobra.Command {
	var (
		demands         demands
		asJSON, verbose bool
	)
	command := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Prove an install or an unpacked bundle complete, without a GPU",
		Long: `check reads a tree as the system's loader and ROCm's libraries will: each library, symbol version,
kernel file and pack that they look for must be there, and each program must have code for its GPUs.
A lesser flaw that AMD's tarball had already is a warning. A fault gives exit 3.`,
		Args: needsDirOrROCmPath,
		RunE: func(command *cobra.Command, args []string) error {
			opts := demands.options(c)
			report, err := bundle.Check(command.Context(), dirOrROCmPath(args), opts)
			switch {
			case report.FormatVersion == 0:
				return err
			case asJSON:
				return cmp.Or(printJSON(report), err)
			}
			return cmp.Or(showCheck(c, dirOrROCmPath(args), &report, err == nil, verbose), err)
		},
	}
	demands.addFlags(command.Flags())
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "list all findings, and where each library is found")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func showCheck(c *console, dir string, r *bundle.CheckReport, passes, verbose bool) error {
	if verbose {
		if err := printNeeds(r.Binaries); err != nil {
			return err
		}
	}
	showFindings(c, "warning", r.Warnings, verbose)
	for _, note := range r.Notes {
		c.note(note)
	}
	showLaterFaults(c, r.Faults, verbose)
	if passes {
		listed := text.Count(r.ReceiptFiles, "entry") + " of a receipt"
		if r.ReceiptFiles == 0 {
			listed = "no file's content, since it has no receipt"
		}
		c.notef("%s passes with %s: checked %s, %s, and %s", dir,
			text.Count(len(r.Warnings), "warning"), text.Count(len(r.Binaries), "binary"),
			text.Count(len(r.Targets), "target"), listed)
		c.notef("it has ROCm %s, for %s", cmp.Or(r.Version, "of an unknown version"), cmp.Or(strings.Join(r.Targets, ", "), "no target"))
		showGPUCode(c, r.Binaries)
		systemNeeds{r.System, r.SystemVersions, r.Glibc, r.Libstdcxx}.show(c, verbose)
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
		words := finding.String()
		if kind == "warning" && finding.Remedy != "" { // only the first fault's remedy is shown, as the hint
			words += "; " + finding.Remedy
		}
		c.say(kind, prefix, words)
	}
}

// showLaterFaults prints all faults but the first, which is printed as the command's error.
func showLaterFaults(c *console, faults []bundle.Finding, all bool) {
	showFindings(c, "fault", faults[min(1, len(faults)):], all)
}

// showGPUCode prints the GPU targets that each binary has code for. Binaries with the same targets
// share a line.
func showGPUCode(c *console, binaries []bundle.Binary) {
	byTargets := map[string][]string{}
	for _, b := range binaries {
		if targets := strings.Join(b.GPUTargets, ", "); targets != "" {
			byTargets[targets] = append(byTargets[targets], b.Path)
		}
	}
	for _, targets := range slices.Sorted(maps.Keys(byTargets)) {
		c.notef("GPU code in %s: %s", text.List(byTargets[targets], 3), targets)
	}
}

// systemNeeds is what a tree needs of the system that runs it.
type systemNeeds struct {
	libraries, versions []string
	glibc, libstdcxx    bundle.Floor
}

// show sums the needs up in one line, and with verbose gives all of them.
func (n systemNeeds) show(c *console, verbose bool) {
	var summary, details []string
	if n.glibc.Version != "" {
		summary = append(summary, "glibc "+n.glibc.Version)
		details = append(details, fmt.Sprintf("its glibc must be %s or newer, for %s", n.glibc.Version, n.glibc.Path))
	}
	if n.libstdcxx.Version != "" {
		summary = append(summary, "libstdc++ with GLIBCXX_"+n.libstdcxx.Version)
		details = append(details, fmt.Sprintf("its libstdc++ must have GLIBCXX_%s, for %s", n.libstdcxx.Version, n.libstdcxx.Path))
	}
	if len(n.versions) > 0 {
		details = append(details, "its libraries must also have the symbol versions "+strings.Join(n.versions, ", "))
	}
	switch {
	case len(n.libraries) == 0:
	case verbose:
		for _, line := range append([]string{"the system must provide: " + strings.Join(n.libraries, ", ")}, details...) {
			c.note(line)
		}
	default:
		c.notef("the system must provide: %s; -v gives the details", strings.Join(append([]string{text.List(n.libraries, 3)}, summary...), "; "))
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
