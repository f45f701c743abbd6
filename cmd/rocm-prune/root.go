package main

import (
	"os"
	"runtime/debug"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune"
)

// version is set by the linker for a release.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "" {
		return strings.Trim(info.Main.Version, "()")
	}
	return version
}

func newRootCommand(c *console, signals *signalWatch) *cobra.Command {
	root := newPruneCommand(c, signals)
	root.Version = buildVersion()
	root.SetVersionTemplate("rocm-prune {{.Version}}\n")
	root.Flags().Bool("version", false, "print the version")
	root.SilenceErrors, root.SilenceUsage, root.DisableAutoGenTag = true, true, true
	root.PersistentPreRun = func(*cobra.Command, []string) { c.began = true }
	root.AddCommand(newTargetsCommand(c), newReleasesCommand(c), newEnvCommand(c), newCheckCommand(c),
		newBundleCommand(c, signals), newRulesCommand(), newManualCommand())
	root.SetHelpFunc(printHelp)
	for _, command := range append(root.Commands(), root) {
		command.Flags().SortFlags = false
		command.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Value.Type() != "bool" {
				f.Value = blankIsAbsent{f.Value}
			}
		})
		addCompletions(command)
	}
	return root
}

// refuseCall explains what cobra would not accept.
func refuseCall(command *cobra.Command, cause error) error {
	if !command.HasParent() || command.Name() == "bundle" {
		// cobra stops at the first mistake, and the destination may come after it.
		var o prune.Options
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.ParseErrorsAllowlist.UnknownFlags, flags.Usage = true, func() {}
		flags.StringVarP(&o.OutputFile, "output", "o", "", "")
		flags.StringVarP(&o.Directory, "directory", "C", "", "")
		flags.BoolVarP(&o.DryRun, "dry-run", "n", false, "")
		if flags.Parse(os.Args[1:]) == nil {
			breakStream(&o)
		}
	}
	if fault.Hint(cause) != "" {
		return cause
	}
	err := fault.Usage("%w", cause).WithHint(`see "%s --help"`, command.CommandPath())
	if typed, ok := strings.CutPrefix(cause.Error(), "unknown flag: --"); ok && len(typed) < 40 {
		command.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && levenshtein.ComputeDistance(strings.ToLower(typed), f.Name) <= 2 {
				err = err.WithHint("did you mean --%s?", f.Name)
			}
		})
	}
	return err
}
