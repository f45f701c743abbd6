package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/prune/release"
)

// needs requires at least one argument, and no more than most, if that is not zero.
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

// oneSource also catches the words that were meant as something else.
func oneSource(command *cobra.Command, args []string) error {
	if args = nonBlank(args); len(args) == 0 {
		return nil
	}
	_, absent := os.Lstat(args[0])
	command.SuggestionsMinimumDistance = 2
	switch similar := command.SuggestionsFor(args[0]); {
	case release.IsSpec(args[0]), absent == nil, len(args[0]) < 4:
	case args[0] == "version":
		return fault.Usage("version is neither a command nor a file").WithHint("did you mean --version?")
	case len(similar) > 0:
		return fault.Usage("%s is neither a command nor a file", args[0]).WithHint("did you mean %s?", similar[0])
	}
	if len(args) > 1 {
		return fault.Usage("there can be one SOURCE, but there are %s and %s", shown(args[0]), shown(args[1])).
			WithHint("put -C before a directory, quote a list of targets, and give each flag its value")
	}
	return nil
}

func nonBlank(args []string) (kept []string) {
	for _, arg := range args {
		if strings.TrimSpace(arg) != "" {
			kept = append(kept, arg)
		}
	}
	return kept
}

// noURLs keeps a URL, which may hold a secret, out of the messages about a path or a word.
func noURLs(command *cobra.Command, args []string) error {
	if i := slices.IndexFunc(args, fetch.IsURL); i >= 0 {
		return wrongCall(command, "%s takes no URL, but was given %s", command.Name(), shown(args[i]))
	}
	return nil
}

// shown returns a word of the command line as it may be repeated.
func shown(word string) string {
	if !fetch.IsURL(word) {
		return word
	}
	if u, err := fetch.ParseURL(word); err == nil {
		return fetch.Redact(u)
	}
	return "a URL"
}

func wrongCall(command *cobra.Command, format string, args ...any) *fault.Error {
	return fault.Usage(format, args...).WithHint(`see "%s --help"`, command.CommandPath())
}
