package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

// The commands that look after an install.

func newStatusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "status DIR",
		Short: "Show what an install is, and how it was made",
		Long:  `It reads only the install's receipt. "rocm-prune check" compares the files.`,
		Args:  needs("DIR", 1),
		RunE: func(_ *cobra.Command, args []string) error {
			status, err := prune.Status(args[0])
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(status)
			}
			return printStatus(&status)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func printStatus(s *prune.Installation) error {
	state := "complete"
	if s.Interrupted {
		state = `an update was interrupted; "rocm-prune upgrade" completes it`
	}
	strip := ""
	if s.StripComponents > 0 {
		strip = fmt.Sprint(s.StripComponents)
	}
	var rows [][]string
	for _, row := range [][]string{
		{"version", cmp.Or(s.Version, "unknown")}, {"release", s.Release}, {"source", s.Source}, {"sha256", s.InputSHA256},
		{"targets", strings.Join(s.Targets, ", ")}, {"only", strings.Join(s.Only, ", ")}, {"kpack", string(s.Kpack)}, {"profile", s.Profile},
		{"keep", strings.Join(s.Keep, ", ")}, {"drop", strings.Join(s.Drop, ", ")}, {"strip-components", strip}, {"prefix", s.Prefix},
		{"size", fmt.Sprintf("%s in %s", size(s.Size.Bytes), text.Count(s.Size.Entries, "entry"))}, {"state", state},
	} {
		if row[1] != "" {
			rows = append(rows, row)
		}
	}
	return printTable(rows)
}

func newUpgradeCommand(c *console) *cobra.Command {
	call := &pruneCall{console: c, upgrades: true}
	command := &cobra.Command{
		Use: "upgrade DIR [SOURCE]", SuggestFor: []string{"update"},
		Short: "Install again as before, from the newest release or with a change",
		Long: `The install's receipt gives the source and the options. A release such as stable is looked up anew.
Flags that you give now win. Variables such as GPU_TARGETS do not count.`,
		Example: "  rocm-prune upgrade ~/rocm\n  rocm-prune upgrade ~/rocm --add-target gfx1201",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 2 {
				return wrongCall(command, "upgrade takes DIR and one SOURCE, not %d words", len(args))
			}
			return needs("DIR", 1)(command, args[:min(1, len(args))])
		},
		RunE: func(command *cobra.Command, args []string) error {
			call.opts.Directory, call.opts.Source = args[0], strings.Join(nonBlank(args[1:]), "")
			if err := call.prepare(command.Context()); err != nil {
				return err
			}
			return call.run(command.Context())
		},
	}
	flags := command.Flags()
	group(flags, "What to change", func() {
		flags.Var(list(&call.addTargets, "LIST"), "add-target", "keep these GPUs too")
		flags.VarP(list(&call.opts.Targets, "LIST"), "targets", "t", "keep these GPUs instead")
		addKeepFlags(flags, &call.opts)
		flags.BoolVarP(&call.opts.DryRun, "dry-run", "n", false, "say what would change, without downloading")
	})
	call.addRunFlags(flags)
	return command
}

func newRemoveCommand(c *console) *cobra.Command {
	command := &cobra.Command{
		Use: "remove DIR", SuggestFor: []string{"uninstall", "delete", "rm"},
		Short: "Delete an install, but none of your own files",
		Long:  "It deletes what the receipt lists and is unchanged, and names what it leaves.",
		Args:  needs("DIR", 1),
		RunE: func(command *cobra.Command, args []string) error {
			removal, err := prune.Remove(command.Context(), args[0], c.warn)
			if err != nil {
				return err
			}
			for _, name := range removal.Changed {
				c.warn("left " + name + ", which has been changed")
			}
			for _, name := range removal.Foreign {
				c.warn("left " + name + ", which is not from the install")
			}
			c.notef("removed %s (%s) from %s", size(removal.Removed.Bytes), text.Count(removal.Removed.Entries, "file"), args[0])
			return nil
		},
	}
	addQuietFlag(command.Flags(), &c.quiet)
	return command
}
