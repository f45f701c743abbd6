package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

func newStatusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "status [DIR]",
		Short: "Show what an install is, and what takes its room",
		Long:  `It goes by the install's receipt. "rocm-prune check" compares the files.`,
		Args:  needsDirOrROCmPath,
		RunE: func(_ *cobra.Command, args []string) error {
			status, err := prune.Status(dirOrROCmPath(args))
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(status)
			}
			return printStatus(&status, dirOrROCmPath(args))
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func printStatus(s *prune.Installation, dir string) error {
	strip := ""
	if s.StripComponents > 0 {
		strip = fmt.Sprint(s.StripComponents)
	}
	var rows [][]string
	for _, row := range [][]string{
		{"version", cmp.Or(s.Version, "unknown")}, {"previous", s.PreviousVersion}, {"release", releaseOf(s)},
		{"source", sourceOf(s)}, {"sha256", s.InputSHA256},
		{"targets", strings.Join(s.Targets, ", ")}, {"only", strings.Join(s.Only, ", ")},
		{"kpack", string(s.Kpack)}, {"profile", s.Profile},
		{"keep", strings.Join(s.Keep, ", ")}, {"drop", strings.Join(s.Drop, ", ")},
		{"strip-components", strip}, {"prefix", s.Prefix}, {"index", s.Index},
		{"size", fmt.Sprintf("%s in %s", text.Size(s.Size.Bytes), text.Count(s.Size.Entries, "entry"))},
		{"state", stateOf(s, dir)}, {"download", downloadOf(s, dir)},
	} {
		if row[1] != "" {
			rows = append(rows, row)
		}
	}
	if err := printTable(rows); err != nil || s.Size.Entries == 0 {
		return err
	}
	return printTable(slices.Concat(
		usageRows("COMPONENT", s.ComponentSizes, noComponent), usageRows("TARGET", s.TargetSizes, noTarget)))
}

func usageRows(heading string, usages []prune.Usage, unnamed string) [][]string {
	rows := [][]string{{"", ""}, {heading, "ON DISK"}}
	for _, u := range usages {
		rows = append(rows, []string{cmp.Or(u.Name, unnamed), fmt.Sprintf("%7s", text.Size(u.Size.Bytes))})
	}
	return rows
}

func sourceOf(s *prune.Installation) string {
	if len(s.Wheels) > 0 {
		return "wheels: " + s.Source + " (" + text.Count(len(s.Wheels), "wheel") + " in all)"
	}
	return s.Source
}

func releaseOf(s *prune.Installation) string {
	if s.Pinned {
		return cmp.Or(s.Release, s.Version) + " (pinned, so an upgrade stays on it)"
	}
	return s.Release
}

func stateOf(s *prune.Installation, dir string) string {
	switch {
	case s.Interrupted && s.Stopped != nil:
		return "not installed yet"
	case s.Interrupted:
		return "an update was interrupted; " + text.Command("install", dir) + " completes it"
	case s.Unverified:
		return "complete, but not verified, since --seek skips gzip's checksum; " + text.Command("install", dir, "--seek=false") + " verifies it"
	}
	return "complete"
}

func downloadOf(s *prune.Installation, dir string) string {
	d := s.Stopped
	if d == nil {
		return ""
	}
	resume, free := "until a newer release is out, the same command", "deleting "+d.Path
	if d.Resume != "" {
		resume, free = `"`+d.Resume+`"`, text.Command("remove", dir)
	}
	return fmt.Sprintf("unfinished, of %s; its kept files take %s on disk; %s resumes it, and %s frees it", cmp.Or(d.Version, d.Source), text.Size(d.Bytes), resume, free)
}
