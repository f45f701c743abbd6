package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

// The commands that look after an install.

func newStatusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "status [DIR]",
		Short: "Show what an install is, and how it was made",
		Long:  `It reads only the install's receipt. "rocm-prune check" compares the files.`,
		Args:  needsDirOrROCmPath,
		RunE: func(_ *cobra.Command, args []string) error {
			status, err := prune.Status(dirOrROCmPath(args))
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
	strip := ""
	if s.StripComponents > 0 {
		strip = fmt.Sprint(s.StripComponents)
	}
	var rows [][]string
	for _, row := range [][]string{
		{"version", cmp.Or(s.Version, "unknown")}, {"previous", s.PreviousVersion}, {"release", s.Release}, {"source", s.Source}, {"sha256", s.InputSHA256},
		{"targets", strings.Join(s.Targets, ", ")}, {"only", strings.Join(s.Only, ", ")}, {"kpack", string(s.Kpack)}, {"profile", s.Profile},
		{"keep", strings.Join(s.Keep, ", ")}, {"drop", strings.Join(s.Drop, ", ")}, {"strip-components", strip}, {"prefix", s.Prefix},
		{"index", s.Index}, {"size", fmt.Sprintf("%s in %s", text.Size(s.Size.Bytes), text.Count(s.Size.Entries, "entry"))}, {"state", stateOf(s)},
		{"download", downloadOf(s)},
	} {
		if row[1] != "" {
			rows = append(rows, row)
		}
	}
	return printTable(rows)
}

func stateOf(s *prune.Installation) string {
	switch {
	case s.Interrupted && s.Stopped != nil:
		return "not installed yet"
	case s.Interrupted:
		return `an update was interrupted; "rocm-prune upgrade" completes it`
	case s.Unverified:
		return `complete, but not verified, since --seek skips gzip's checksum; "rocm-prune upgrade --seek=false" verifies it`
	}
	return "complete"
}

func downloadOf(s *prune.Installation) string {
	d := s.Stopped
	if d == nil {
		return ""
	}
	free := "deleting " + d.Path
	if s.Interrupted {
		free = `"rocm-prune remove DIR"`
	}
	return fmt.Sprintf("unfinished, of %s; the files that it keeps take %s so far; the same command goes on with it, and %s frees it", cmp.Or(d.Version, d.Source), text.Size(d.Bytes), free)
}

func newUpgradeCommand(c *console) *cobra.Command {
	call := &pruneCall{console: c, upgrades: true}
	command := &cobra.Command{
		Use: "upgrade DIR [SOURCE]", SuggestFor: []string{"update"},
		Short: "Install again as before, from the newest release or with a change",
		Long: `The install's receipt gives the source and the options. A release such as stable is looked up anew.
Flags that you give now win, and --seek=false takes one back. Variables such as GPU_TARGETS do not count.
From the same tarball, or with an index of the new one, only the files that are not there yet are fetched.`,
		Example: "  rocm-prune upgrade ~/rocm\n  rocm-prune upgrade ~/rocm --add-target gfx1201",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 2 {
				return wrongCall(command, "upgrade takes DIR and one SOURCE, not %d words", len(args))
			}
			return needs("DIR", 1)(command, args[:min(1, len(args))])
		},
		RunE: func(command *cobra.Command, args []string) error {
			call.opts.Directory, call.opts.Source = args[0], strings.Join(nonBlank(args[1:]), "")
			command.Flags().Visit(func(f *pflag.Flag) { call.cleared = appendIfTakenBack(call.cleared, f) })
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
		flags.BoolVarP(&call.opts.DryRun, "dry-run", "n", false, "say what would change and what that costs, without downloading")
		flags.BoolVar(&call.opts.Merge, "merge", false, "if a file of yours is in the way, save it and go on")
	})
	call.addRunFlags(flags)
	return command
}

// appendIfTakenBack adds a switch that an install remembers, if it is given as false.
func appendIfTakenBack(cleared []string, f *pflag.Flag) []string {
	if f.Value.String() == "false" && slices.Contains([]string{"seek", "allow-unknown", "allow-missing"}, f.Name) {
		return append(cleared, f.Name)
	}
	return cleared
}

func newRemoveCommand(c *console) *cobra.Command {
	command := &cobra.Command{
		Use: "remove DIR", SuggestFor: []string{"uninstall", "delete", "rm"},
		Short: "Delete an install, but none of your own files",
		Long:  "It deletes what the receipt lists and is unchanged, and any stopped download. It names what it leaves.",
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
			if removal.DownloadBytes > 0 {
				c.notef("removed %s of an unfinished download", text.Size(removal.DownloadBytes))
			}
			c.notef("removed %s (%s) from %s", text.Size(removal.Removed.Bytes), text.Count(removal.Removed.Entries, "file"), args[0])
			return nil
		},
	}
	addQuietFlag(command.Flags(), &c.quiet)
	return command
}
