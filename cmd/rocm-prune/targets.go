package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/rules"
)

type targetRow struct {
	Target   string   `json:"target"`
	Tarball  string   `json:"tarball"`
	Families []string `json:"families"`
	Products []string `json:"products"`
	Local    bool     `json:"this_machine"`
}

func newTargetsCommand(c *console) *cobra.Command {
	var rulesFile string
	var asJSON bool
	command := &cobra.Command{
		Use:     "targets [WORDS]",
		Short:   "List GPU targets, or find one by product name",
		Example: `  rocm-prune targets "7900 XTX"`,
		Args:    noURLs,
		RunE: func(command *cobra.Command, words []string) error {
			rs, err := rules.Load(command.Context(), rulesFile)
			if err != nil {
				return err
			}
			query := strings.Join(words, " ")
			found := findTargets(rs, prune.DetectGPUs(command.Context(), c.warn), query)
			if len(found) == 0 {
				return fault.Failed("no target matches %q", query).WithHint(`try the model number alone; "rocm-prune targets" lists all`)
			} else if asJSON {
				return printJSON(found)
			}
			rows := [][]string{{"TARGET", "FAMILY", "PRODUCTS"}}
			for _, t := range found {
				products := strings.Join(t.Products, ", ")
				if t.Local {
					products += "  * this machine"
				}
				rows = append(rows, []string{t.Target, t.Tarball, products})
			}
			return printTable(rows)
		},
	}
	addRulesFlag(command.Flags(), &rulesFile)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON, with all families of each target")
	return command
}

func findTargets(rs *rules.Rules, local []string, query string) (found []targetRow) {
	names := rs.Search(query)
	if strings.TrimSpace(query) == "" {
		names = rules.SortTargets(append(rs.TargetNames(), local...))
	}
	for _, name := range names {
		t := rs.Targets[name]
		found = append(found, targetRow{name, t.Tarball, rs.FamiliesOf(name), append([]string{}, t.Products...), slices.Contains(local, name)})
	}
	return found
}
