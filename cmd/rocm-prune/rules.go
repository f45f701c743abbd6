package main

import (
	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/rules"
)

func newRulesCommand() *cobra.Command {
	var rulesFile string
	var asJSON bool
	command := &cobra.Command{
		Use:   "rules",
		Short: "Print the rules that say which files belong to which GPU",
		Long:  "With --rules, it checks that file, and prints the built-in rules together with its own.",
		Args:  cobra.MatchAll(noURLs, cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			rs, err := rules.Load(command.Context(), rulesFile)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(rs)
			case rulesFile == "":
				return printText(rules.Builtin())
			}
			merged, err := rs.TOML()
			if err != nil {
				return err
			}
			return printText(merged)
		},
	}
	addRulesFlag(command.Flags(), &rulesFile)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}
