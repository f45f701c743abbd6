package main

import (
	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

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
			for _, name := range removal.Unreadable {
				c.warn("left " + name + ", which is unreadable, so it is not known whether it is the installed file")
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
