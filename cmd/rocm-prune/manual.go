package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// newManualCommand writes the man pages for a package, from the same text as --help.
func newManualCommand() *cobra.Command {
	return &cobra.Command{
		Use: "manual DIR", Hidden: true, Args: needs("DIR", 1),
		RunE: func(command *cobra.Command, args []string) error {
			root := command.Root()
			return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "rocm-prune " + root.Version}, args[0])
		},
	}
}
