package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// groupKey is the annotation that puts a flag under a heading of the help.
const groupKey = "group"

// group puts the flags that define adds under a heading.
func group(flags *pflag.FlagSet, heading string, define func()) {
	define()
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Annotations == nil {
			f.Annotations = map[string][]string{groupKey: {heading}}
		}
	})
}

func printHelp(command *cobra.Command, _ []string) {
	var help strings.Builder
	fmt.Fprintf(&help, "%s\n\nUsage: %s\n", command.Short, command.UseLine())
	if command.Example != "" {
		fmt.Fprintf(&help, "\n%s\n", command.Example)
	}
	if command.Long != "" {
		fmt.Fprintf(&help, "\n%s\n", strings.TrimSpace(command.Long))
	}
	if command.HasAvailableSubCommands() {
		help.WriteString("\nCommands:\n")
	}
	for _, sub := range command.Commands() {
		if sub.IsAvailableCommand() {
			fmt.Fprintf(&help, "  %-11s %s\n", sub.Name(), sub.Short)
		}
	}

	groups, order := map[string]*pflag.FlagSet{}, map[string]int{}
	command.Flags().VisitAll(func(f *pflag.Flag) {
		heading := append(f.Annotations[groupKey], "Flags")[0]
		if groups[heading] == nil {
			groups[heading], order[heading] = pflag.NewFlagSet("", 0), len(order)
			groups[heading].SortFlags = false
		}
		groups[heading].AddFlag(f)
	})
	for _, heading := range slices.SortedFunc(maps.Keys(groups), func(a, b string) int { return order[a] - order[b] }) {
		fmt.Fprintf(&help, "\n%s:\n%s", heading, groups[heading].FlagUsagesWrapped(100))
	}
	if !command.HasParent() {
		help.WriteString("\nExit status: 0 complete and verified, 1 failed, 2 wrong call, 3 unfit result, 128+N signal N.\n")
	}
	fmt.Print(help.String())
}
