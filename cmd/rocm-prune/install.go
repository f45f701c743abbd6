package main

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/release"
)

// install and upgrade share their flags, and take what is not given from the receipt.

func newInstallCommand(c *console) *cobra.Command {
	return newUpdateCommand(c, prune.Install, &cobra.Command{
		Use: "install DIR [SOURCE]", SuggestFor: []string{"repair", "setup"},
		Short: "Install ROCm for your GPU, or change, repair or resume that install",
		Long: `A new DIR gets the newest stable release, with all that your GPU needs. SOURCE may also be rc, nightly,
a version, a URL or a file. An install keeps its version and its options, and flags that you give now
win. With wheels, or within one tarball, only the files that it lacks are fetched; -n shows the cost.
"rocm-prune upgrade" moves it to a newer release.`,
		Example: `  rocm-prune install ~/rocm                                           # all of ROCm, for your GPU
  rocm-prune install ~/rocm --wheels --only blas --profile runtime    # to run llama.cpp
  rocm-prune install ~/rocm --wheels --only blas --profile sdk        # to build llama.cpp
  rocm-prune install ~/rocm --add-target gfx1201                      # a second GPU
  rocm-prune install ~/rocm                                           # again, to repair or resume`,
	})
}

func newUpgradeCommand(c *console) *cobra.Command {
	return newUpdateCommand(c, prune.Upgrade, &cobra.Command{
		Use: "upgrade DIR [SOURCE]", SuggestFor: []string{"update"},
		Short: "Move an install to the newest release, with the same options",
		Long: `The install's receipt gives the source and the options. A channel such as stable is looked up anew.
Flags that you give now win, and --forget takes one back. Variables such as GPU_TARGETS do not count.
To change or repair an install and stay on its version, use "rocm-prune install".`,
		Example: "  rocm-prune upgrade ~/rocm -n    # what would change, and the download's size\n  rocm-prune upgrade ~/rocm",
	})
}

type updater func(context.Context, prune.UpgradeOptions) (prune.Report, error)

func newUpdateCommand(c *console, update updater, command *cobra.Command) *cobra.Command {
	call := &pruneCall{console: c, update: update}
	command.Args = func(command *cobra.Command, args []string) error {
		sources := args
		if len(args) > 0 && command.Flags().Changed("targets") {
			sources = args[1:] // DIR may well be named after its target
		}
		if err := misplacedTargets(command, sources); err != nil {
			return err
		}
		if len(args) > 2 {
			return wrongCall(command, "%s takes DIR and one SOURCE, not %d words", command.Name(), len(args))
		}
		if err := needs("DIR", 1)(command, args[:min(1, len(args))]); err != nil {
			return err
		}
		return refuseReleaseAsDir(command, args)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		call.opts.Directory, call.opts.Source = args[0], strings.Join(nonBlank(args[1:]), "")
		command.Flags().Visit(func(f *pflag.Flag) { call.cleared = appendIfTakenBack(call.cleared, f) })
		if err := call.prepare(command.Context()); err != nil {
			return err
		}
		return call.run(command.Context())
	}
	flags := command.Flags()
	group(flags, "What to keep", func() {
		flags.VarP(list(&call.opts.Targets, "LIST"), "targets", "t", "keep these GPUs, as in gfx1100,gfx1151 (default: the install's, or this machine's)")
		flags.Var(list(&call.addTargets, "LIST"), "add-target", "keep these GPUs too")
		addKeepFlags(flags, &call.opts, "the install's, or keep")
		flags.Var(list(&call.cleared, "LIST"), "forget", "do not take these options from the install, as in drop or sha256")
		flags.BoolVarP(&call.opts.DryRun, "dry-run", "n", false, "tell the version, the changes and the download's size; download nothing")
		flags.BoolVar(&call.opts.Merge, "merge", false, "let DIR hold other things; a file of yours that is in the way is saved")
	})
	call.addRunFlags(flags)
	showFirst(flags, "targets", "add-target", "only", "kpack", "profile", "dry-run", "merge", "wheels", "quiet")
	return command
}

// refuseReleaseAsDir catches "install nightly", which would put stable into a new directory of that name.
func refuseReleaseAsDir(command *cobra.Command, args []string) error {
	if _, err := os.Lstat(args[0]); err == nil || !release.IsSpec(args[0]) {
		return nil
	}
	return fault.Usage("%s takes DIR first, and %s looks like a release", command.Name(), args[0]).
		WithHint("put the directory before it, or write ./%s if that is the directory's name", args[0])
}

// appendIfTakenBack appends f's name to cleared if f is a boolean flag that an
// install remembers, and the user has set it to false.
func appendIfTakenBack(cleared []string, f *pflag.Flag) []string {
	remembered := []string{"wheels", "seek", "allow-unknown", "allow-missing"}
	if f.Value.String() == "false" && slices.Contains(remembered, f.Name) {
		return append(cleared, f.Name)
	}
	return cleared
}
