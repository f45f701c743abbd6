package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/rules"
)

type componentRow struct {
	Component  string   `json:"component"`
	About      string   `json:"about"`
	Needs      []string `json:"needs"`
	BuildNeeds []string `json:"build_needs"`
}

func newComponentsCommand() *cobra.Command {
	var rulesFile string
	var asJSON bool
	command := &cobra.Command{
		Use:   "components",
		Short: "List the parts of ROCm that --only can choose",
		Long: `A component brings those that it needs. Those in brackets serve only to build with it, and
--profile runtime leaves them out. "rocm-prune SOURCE -n" shows the size of each.`,
		Args: cobra.MatchAll(noURLs, cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			rs, err := rules.Load(command.Context(), rulesFile)
			if err != nil {
				return err
			}
			var found []componentRow
			table := [][]string{{"COMPONENT", "NEEDS", "HOLDS"}}
			for _, name := range slices.Sorted(maps.Keys(rs.Components)) {
				c := rs.Components[name]
				needs := strings.Join(c.Needs, ", ")
				if len(c.BuildNeeds) > 0 {
					needs += " (" + strings.Join(c.BuildNeeds, ", ") + ")"
				}
				found = append(found, componentRow{name, c.About, append([]string{}, c.Needs...), append([]string{}, c.BuildNeeds...)})
				table = append(table, []string{name, needs, c.About})
			}
			if asJSON {
				return printJSON(found)
			}
			return printTable(table)
		},
	}
	addRulesFlag(command.Flags(), &rulesFile)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}
