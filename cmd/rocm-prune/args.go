package main

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/release"
)

// needs returns a validator that requires at least one argument, and at most
// most. Zero means no upper limit.
func needs(name string, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(nonBlank(args)) == 0:
			return wrongCall(command, "%s needs %s", command.Name(), name)
		case most > 0 && len(args) > most:
			return wrongCall(command, "%s takes one %s, not %d", command.Name(), name, len(args))
		}
		return noURLs(command, args)
	}
}

// oneSource checks that there is at most one SOURCE, and that it is not a
// mistyped command.
func oneSource(command *cobra.Command, args []string) error {
	args = nonBlank(args)
	if len(args) == 0 {
		return nil
	}
	if err := misplacedTargets(command, args); err != nil {
		return err
	}
	if err := unknownCommand(command, args[0]); err != nil {
		return err
	}
	if len(args) > 1 {
		return fault.Usage("there can be one SOURCE, but there are %s and %s",
			fetch.Shown(args[0]), fetch.Shown(args[1])).
			WithHint("put -C before a directory, quote a list of targets, and give each flag its value")
	}
	return nil
}

var targetWord = regexp.MustCompile(`(?i)^[,;]?gfx[0-9][0-9a-z:+-]*([,;]\s*gfx[0-9][0-9a-z:+-]*)*[,;]?$`)

// misplacedTargets returns an error if some arguments are no paths but targets, as in -t gfx1100 gfx1201.
func misplacedTargets(command *cobra.Command, args []string) error {
	var stray []string
	for _, arg := range args {
		if _, err := os.Lstat(arg); err != nil && targetWord.MatchString(arg) {
			stray = append(stray, arg)
		}
	}
	if len(stray) == 0 {
		return nil
	}
	flag := "targets"
	if command.Flags().Changed("add-target") && !command.Flags().Changed(flag) {
		flag = "add-target"
	}
	given := command.Flags().Lookup(flag).Value.(*checkedValue).given
	list := text.ShellWord(strings.Join(text.SplitList(slices.Concat(given, stray)), ","))
	spelling := "-t"
	if flag != "targets" {
		spelling = "--" + flag
	}
	return fault.Usage("%s looks like a target, but belongs to no flag", stray[0]).
		WithHint("write %s %s, or ./%s for a path of that name", spelling, list, stray[0])
}

func nonBlank(args []string) (kept []string) {
	for _, arg := range args {
		if strings.TrimSpace(arg) != "" {
			kept = append(kept, arg)
		}
	}
	return kept
}

// noURLs refuses a URL among the arguments, before some message about a path
// can print the URL's secrets.
func noURLs(command *cobra.Command, args []string) error {
	if i := slices.IndexFunc(args, fetch.IsURL); i >= 0 {
		return wrongCall(command, "%s takes no URL, but was given %s", command.Name(), fetch.Shown(args[i]))
	}
	return nil
}

func wrongCall(command *cobra.Command, format string, args ...any) *fault.Error {
	return fault.Usage(format, args...).WithHint(`see "%s --help"`, command.CommandPath())
}

var bareWord = regexp.MustCompile(`^[A-Za-z][A-Za-z-]{0,30}$`)

// unknownCommand returns an error if a word that stands for SOURCE was meant as a command.
func unknownCommand(root *cobra.Command, word string) error {
	if _, err := os.Lstat(word); err == nil || !bareWord.MatchString(word) || release.IsSpec(word) {
		return nil
	}
	root.SuggestionsMinimumDistance = min(2, len(word)/2)
	unknown := wrongCall(root, "unknown command %q", word)
	isNearAChannel := slices.ContainsFunc(channels(), func(channel string) bool { return levenshtein.ComputeDistance(word, channel) <= len(channel)/3 })
	synonym := slices.IndexFunc(root.Commands(), func(c *cobra.Command) bool {
		return slices.Contains(c.SuggestFor, strings.ToLower(word))
	})
	switch similar := root.SuggestionsFor(word); {
	case synonym >= 0: // before similar spellings, which would answer uninstall with install
		return unknown.WithHint("did you mean %s?", root.Commands()[synonym].Name())
	case word == "version":
		return unknown.WithHint("did you mean --version?")
	case len(similar) > 0 && len(word) > 1:
		return unknown.WithHint("did you mean %s?", similar[0])
	case root.Flags().NFlag() > 0 || isNearAChannel:
		return nil // more likely a missing file or a mistyped channel, which the run reports
	}
	return unknown
}

func channels() []string { return []string{"stable", "rc", "nightly", "dev", "latest"} }
