package rules

import (
	"context"
	"io"
	"os"
	"sync"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// parseBuiltin parses the built-in rules once. Rules are read-only, so all callers can share them.
var parseBuiltin = sync.OnceValues(func() (*Rules, error) { return Parse(nil) })

// Load returns the built-in rules, merged with the rules in the file at path. path may be "".
func Load(ctx context.Context, path string) (*Rules, error) {
	if path == "" {
		return parseBuiltin()
	}
	rs, err := parseFile(ctx, path)
	if err != nil {
		return nil, fault.Usage("cannot use the rules file %s: %w", path, fault.Bare(err)).
			WithHint(`"rocm-prune rules" prints a file in the right format`)
	}
	return rs, nil
}

func parseFile(ctx context.Context, path string) (*Rules, error) {
	f, err := osfile.Open(ctx, path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	file, err := io.ReadAll(io.LimitReader(osfile.Interruptible(ctx, f), MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	return Parse(file)
}
