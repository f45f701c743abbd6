package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/prune/bundle"
)

func newRebundleCommand(c *console, signals *signalWatch) *cobra.Command {
	call := &bundleCall{console: c}
	command := &cobra.Command{
		Use:   "rebundle DIR",
		Short: "Check an unpacked bundle and write it again, after signing or for fewer GPUs",
		Long: `rebundle needs no ROCm tree. Files that were changed or added are accepted and named, and a lost file is
a fault. With -t, the kernels and packs of the other GPUs are left out.`,
		Example: `  rocm-prune rebundle signed -o app.zip
  rocm-prune rebundle app-multiarch -t gfx1151 -C app`,
		Args: needs("DIR", 1),
		RunE: func(command *cobra.Command, args []string) error {
			dir := nonBlank(args)[0]
			return call.run(command.Context(), signals, dir, func(ctx context.Context, opts bundle.Options) (bundle.Report, error) {
				return bundle.Remake(ctx, dir, opts)
			})
		},
	}
	call.demands.addFlags(command.Flags())
	call.addOutputFlags(command.Flags())
	return command
}

// showDifferences lists the paths that differed from the bundle's file list.
func (call *bundleCall) showDifferences(differences []bundle.Difference) {
	paths := map[bundle.DifferenceKind][]string{}
	for _, d := range differences {
		paths[d.What] = append(paths[d.What], d.Path)
	}
	for _, kind := range []struct {
		what  bundle.DifferenceKind
		words string
	}{
		{bundle.DifferenceChanged, "changed since it was bundled"},
		{bundle.DifferenceAdded, "added since it was bundled"},
		{bundle.DifferenceCopy, "was a link, and stays a copy since it differs"},
		{bundle.DifferenceRelinked, "had become a copy, and is a link again"},
		{bundle.DifferenceMode, "executable again"},
	} {
		if len(paths[kind.what]) > 0 {
			call.console.note(kind.words + ": " + call.someOf(paths[kind.what]))
		}
	}
}
