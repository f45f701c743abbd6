package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/prune"
)

func newEnvCommand(c *console) *cobra.Command {
	var shellName string
	command := &cobra.Command{
		Use:   "env DIR",
		Short: "Print the variables that builds and programs need to find an install",
		Example: `  eval "$(rocm-prune env ~/rocm)"
  rocm-prune env ~/rocm --shell fish | source
  rocm-prune env C:\rocm --shell powershell | Out-String | Invoke-Expression
  rocm-prune env /opt/rocm --shell github >> "$GITHUB_ENV"`,
		Args: needs("DIR", 1),
		RunE: func(_ *cobra.Command, args []string) error {
			spell, err := parseShell(shellName)
			if err != nil {
				return err
			}
			variables, err := prune.Environment(args[0], c.warn)
			if err != nil {
				return err
			}
			var script strings.Builder
			for _, v := range variables {
				script.WriteString(spell(v) + "\n")
			}
			return printText(script.String())
		},
	}
	command.Flags().StringVar(&shellName, "shell", "sh", "`SHELL`: sh, fish, powershell or github")
	return command
}
