// Package setup turns the options that prune, bundle and release share into
// rules and targets: start with [LoadRules] and [Choice.Select]. [Explain] adds
// hints that name the command's flags to the errors of lower packages.
package setup

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/rules"
)

// builtinRules parses the built-in rules once. Rules are read-only, so all runs can share them.
var builtinRules = sync.OnceValues(func() (*rules.Rules, error) { return rules.Parse(nil) })

// LoadRules returns the built-in rules, merged with the rules in the file at
// path. path may be "".
func LoadRules(ctx context.Context, path string) (*rules.Rules, error) {
	if path == "" {
		return builtinRules()
	}
	rs, err := readRules(ctx, path)
	if err != nil {
		return nil, fault.Usage("cannot use the rules file %s: %w", path, fault.Bare(err)).
			WithHint(`"rocm-prune rules" prints a file in the right format`)
	}
	return rs, nil
}

func readRules(ctx context.Context, path string) (*rules.Rules, error) {
	f, err := osfile.Open(ctx, path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	file, err := io.ReadAll(io.LimitReader(osfile.Interruptible(ctx, f), rules.MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	return rules.Parse(file)
}

// A Choice is the rules and the targets as a caller gave them.
type Choice struct {
	Rules        *rules.Rules // nil means the built-in rules
	Targets      []string
	AllowUnknown bool
	Warn         func(string)
}

// Select returns the rules and the selected targets. selection is nil if no
// target was named.
func (c Choice) Select(ctx context.Context) (rs *rules.Rules, selection *rules.Selection, err error) {
	rs = c.Rules
	if rs == nil {
		if rs, err = builtinRules(); err != nil {
			return nil, nil, err
		}
	}
	if len(text.SplitList(c.Targets)) == 0 {
		return rs, nil, nil
	}
	selection, err = rs.Select(c.Targets, rules.SelectOptions{
		AllowUnknown: c.AllowUnknown, Native: func() ([]string, error) { return c.requireGPU(ctx) },
	})
	return rs, selection, err
}

// ErrNoGPU is the kind of error when this machine's GPUs are asked for, and it has none.
var ErrNoGPU = errors.New("no AMD GPU was found")

func (c Choice) requireGPU(ctx context.Context) ([]string, error) {
	targets, err := gpu.Require(ctx, c.Warn)
	if err != nil {
		return nil, fault.New(ErrNoGPU, "%w", err)
	}
	return targets, nil
}

// OrSilence returns say, or a function that does nothing if say is nil.
func OrSilence(say func(string)) func(string) {
	if say == nil {
		return func(string) {}
	}
	return say
}
