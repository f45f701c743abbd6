package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/mattn/go-shellwords"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

// The steps of action.yml that call the command.
const (
	cacheKeysStep = "cache-keys"
	installStep   = "install"
)

// newActionCommand returns the hidden command that action.yml runs. It has the
// flags of the main job, and takes their values from the Action's inputs.
func newActionCommand(c *console) *cobra.Command {
	call := &pruneCall{console: c, github: true}
	command := &cobra.Command{
		Use:       "github-action STEP",
		Short:     "Act as a step of action.yml",
		Hidden:    true,
		ValidArgs: []string{cacheKeysStep, installStep},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(command *cobra.Command, args []string) error {
			step := args[0] // parsing the input "args" overwrites the slice
			c.inAction = true
			if actionInstallsNothing() {
				return nil
			}
			if err := applyActionInputs(command.Flags(), &call.opts); err != nil {
				return err
			}
			if err := call.prepare(command.Context()); err != nil {
				return err
			}
			if step == cacheKeysStep {
				return tellCacheKeys(command.Context(), &call.opts)
			}
			return call.run(command.Context())
		},
	}
	call.addFlags(command)
	return command
}

// actionInputs returns the inputs in action.yml that are flags of the same name.
func actionInputs() []string {
	return []string{"targets", "only", "kpack", "profile", "wheels", "index", "sha256", "seek", "max-age", "mirror"}
}

// actionInput returns an input of the Action, or "". It trims the line break
// that a YAML block adds, and expands a leading ~/, since no shell has done
// that.
func actionInput(name string) string {
	value := strings.TrimSpace(os.Getenv("INPUT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))))
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(value, "~/") {
		return filepath.Join(home, value[2:])
	}
	return value
}

// actionInstallsNothing reports whether the job only wants the command on its PATH.
func actionInstallsNothing() bool { return text.Fold(actionInput("source")) == "none" }

// applyActionInputs sets the flags from the variables that action.yml gives its step.
func applyActionInputs(flags *pflag.FlagSet, o *prune.Options) error {
	for _, name := range actionInputs() {
		if value := actionInput(name); value != "" {
			if err := flags.Lookup(name).Value.Set(value); err != nil {
				return fault.Usage("the input %s is %q", name, value).WithHint("%v", err)
			}
		}
	}
	o.Source, o.Directory = cmp.Or(actionInput("source"), o.Source), cmp.Or(actionInput("path"), o.Directory)
	if err := applyActionArgs(flags); err != nil {
		return err
	}
	if err := applyActionCache(o); err != nil {
		return err
	}
	o.Source = cmp.Or(o.Source, "stable")
	o.Directory = cmp.Or(o.Directory, filepath.Join(os.Getenv("RUNNER_TEMP"), "rocm"))
	if o.Index != "" && !fetch.IsURL(o.Index) {
		// After a cache miss the directory does not exist yet. If this fails, the
		// run reports it later.
		_ = os.MkdirAll(filepath.Dir(o.Index), 0o755)
	}
	return nil
}

// applyActionArgs parses the Action's input "args" as flags. It splits the
// value at spaces and honours quotes, but expands and runs nothing. No message
// repeats the value, since it may hold a secret header.
func applyActionArgs(flags *pflag.FlagSet) error {
	parser := new(shellwords.Parser)
	words, err := parser.Parse(actionInput("args"))
	if err != nil || parser.Position >= 0 {
		return fault.Usage("the input args has an open quote, or one of ; & | < > ( ) outside quotes").WithHint("put such a value in single quotes")
	}
	if err := flags.Parse(nonBlank(words)); err != nil {
		return fault.Usage("the input args: %w", err).WithHint(`"rocm-prune --help" lists the flags`)
	}
	if flags.NArg() > 0 && len(words) > 0 {
		return fault.Usage("the input args has a word that belongs to no flag").WithHint("put a value with blanks in quotes, and the source into its own input")
	}
	return nil
}

// actionHint tells the reader of a failed step how a workflow gives the flags that messages name.
func actionHint() string {
	return "in a workflow, -t is the input targets and -C is path; " + strings.Join(actionInputs(), ", ") +
		" are inputs of the same name, and any other flag goes into args"
}
