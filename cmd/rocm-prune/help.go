package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The annotations of a flag.
const (
	groupKey = "group" // its heading in the help
	firstKey = "first" // the short --help shows the flag
)

// group puts the flags that define adds under a heading.
func group(flags *pflag.FlagSet, heading string, define func()) {
	define()
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Annotations == nil {
			f.Annotations = map[string][]string{groupKey: {heading}}
		}
	})
}

// showFirst marks the flags that --help shows. The others need --help-all. If
// none of a command's flags is marked, --help shows them all.
func showFirst(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Lookup(name).Annotations[firstKey] = []string{}
	}
}

func isShownFirst(f *pflag.Flag) bool { return f.Annotations[firstKey] != nil }

func hasShortHelp(command *cobra.Command) (has bool) {
	command.Flags().VisitAll(func(f *pflag.Flag) { has = has || isShownFirst(f) })
	return has
}

// addHelpAll adds the flag --help-all. It also sets --help, since cobra checks
// only that flag.
func addHelpAll(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolFunc("help-all", "print this help with all flags", func(string) error { return flags.Set("help", "true") })
	flags.Lookup("help-all").Hidden = !hasShortHelp(command)
}

func printHelp(command *cobra.Command, _ []string) {
	isShort := hasShortHelp(command) && !command.Flags().Changed("help-all")
	var help strings.Builder
	fmt.Fprintf(&help, "%s\n\nUsage: %s\n", command.Short, command.UseLine())
	for _, paragraph := range []string{command.Example, strings.TrimSpace(command.Long)} {
		if paragraph != "" {
			fmt.Fprintf(&help, "\n%s\n", paragraph)
		}
	}
	listCommands(&help, command, isShort)
	listFlags(&help, command.Flags(), isShort)
	if isShort {
		fmt.Fprintf(&help, "\n\"%s --help-all\" lists all flags.\n", command.CommandPath())
	} else if !command.HasParent() {
		help.WriteString("\nExit status: 0 complete and verified, 1 failed, 2 wrong call, 3 unfit result, 128+N signal N.\n")
	}
	fmt.Print(help.String())
}

func listCommands(help io.Writer, parent *cobra.Command, isShort bool) {
	heading := ""
	for _, command := range parent.Commands() {
		if !command.IsAvailableCommand() || isShort && command.GroupID == "" {
			continue
		}
		if next := cmp.Or(command.GroupID, "Other commands"); next != heading {
			heading = next
			fmt.Fprintf(help, "\n%s:\n", heading)
		}
		fmt.Fprintf(help, "  %-11s %s\n", command.Name(), command.Short)
	}
}

func listFlags(help io.Writer, flags *pflag.FlagSet, isShort bool) {
	var headings []string
	groups := map[string]*pflag.FlagSet{}
	flags.VisitAll(func(f *pflag.Flag) {
		heading := "Flags"
		if isShort && !isShownFirst(f) {
			return
		} else if !isShort && f.Annotations[groupKey] != nil {
			heading = f.Annotations[groupKey][0]
		}
		if groups[heading] == nil {
			headings, groups[heading] = append(headings, heading), pflag.NewFlagSet("", 0)
			groups[heading].SortFlags = false
		}
		groups[heading].AddFlag(f)
	})
	for _, heading := range headings {
		fmt.Fprintf(help, "\n%s:\n%s", heading, groups[heading].FlagUsagesWrapped(100))
	}
}
