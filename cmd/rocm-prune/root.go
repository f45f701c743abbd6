package main

import (
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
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
	root.PersistentPreRun = func(command *cobra.Command, _ []string) {
		c.began = true
		warnOfRepeats(c, command.Flags())
	}
	addCommands(root, "On your machine",
		newInstallCommand(c), newEnvCommand(c), newStatusCommand(), newUpgradeCommand(c), newDoctorCommand(), newRemoveCommand(c))
	addCommands(root, "In a release job", newBundleCommand(c, signals), newCheckCommand(c), newRebundleCommand(c, signals))
	addCommands(root, "To look things up", newTargetsCommand(c), newComponentsCommand(), newReleasesCommand(c), newRulesCommand())
	root.AddCommand(newActionCommand(c))
	root.SetHelpFunc(printHelp)
	for _, command := range append(root.Commands(), root) {
		command.Flags().SortFlags = false
		addHelpAll(command)
		command.Flags().VisitAll(func(f *pflag.Flag) {
			if f.NoOptDefVal == "" {
				f.Value = &checkedValue{Value: f.Value, takesURL: slices.Contains([]string{"index", "mirror", "header"}, f.Name)}
			}
		})
		addCompletions(command)
	}
	return root
}

// addCommands adds commands under a heading of the help.
func addCommands(root *cobra.Command, heading string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: heading, Title: heading})
	for _, command := range commands {
		command.GroupID = heading
		root.AddCommand(command)
	}
}

// refuseCall turns cobra's error about a command line into a usage error with a
// hint. It also aborts a stream output, so that the next command in a pipe
// fails.
func refuseCall(command *cobra.Command, cause error) error {
	if !command.HasParent() {
		// After a mistyped command, cobra stops at the first flag that the root
		// lacks, and may have parsed no argument. Fall back to os.Args then.
		if err := unknownCommand(command, slices.Concat(nonBlank(command.Flags().Args()), os.Args[1:])[0]); err != nil {
			return err // no archive was intended, so write nothing to stdout
		}
	}
	if !command.HasParent() || command.Flags().Lookup("output") != nil {
		// cobra stops at the first mistake, and the destination may come after it.
		var o prune.Options
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.ParseErrorsAllowlist.UnknownFlags, flags.Usage = true, func() {}
		flags.StringVarP(&o.OutputFile, "output", "o", "", "")
		flags.StringVarP(&o.Directory, "directory", "C", "", "")
		flags.BoolVar(&o.InPlace, "in-place", false, "")
		flags.BoolVarP(&o.DryRun, "dry-run", "n", false, "")
		if flags.Parse(os.Args[1:]) == nil {
			abortStream(&o)
		}
	}
	if errors.Is(cause, fault.ErrUsage) {
		return cause
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](cause); ok {
		return wrongCall(command, "--%s cannot be %q: %w", invalid.GetFlag().Name, fetch.Shown(invalid.GetValue()),
			invalid.Unwrap())
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](cause); ok {
		return unknownFlag(command, unknown)
	}
	return wrongCall(command, "%w", cause)
}

func unknownFlag(command *cobra.Command, unknown *pflag.NotExistError) error {
	typed := unknown.GetSpecifiedName()
	if unknown.GetSpecifiedShortnames() != "" {
		return wrongCall(command, "unknown flag: -%s", typed)
	}
	err := wrongCall(command, "unknown flag: --%.40s", typed)
	const maxEdits = 2
	best := maxEdits + 1
	command.Flags().VisitAll(func(f *pflag.Flag) {
		edits := levenshtein.ComputeDistance(strings.ToLower(typed[:min(len(typed), 40)]), f.Name)
		if !f.Hidden && edits < best {
			best, err = edits, err.WithHint("did you mean --%s?", f.Name)
		}
	})
	return err
}
