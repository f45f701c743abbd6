package rules

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// Load returns the built-in rules with those of the file at path, which may be "".
func Load(path string) (*Rules, error) {
	var extra []byte
	var err error
	if path != "" {
		extra, err = readFile(path)
	}
	var r *Rules
	if err == nil {
		r, err = Parse(extra)
	}
	if err != nil {
		return nil, fault.Usage("cannot use the rules file %s: %w", path, fault.Bare(err)).
			WithHint(`"rocm-prune rules" prints a file in the right format`)
	}
	r.digest = fmt.Sprintf("%x", sha256.Sum256(append([]byte(Builtin), extra...)))
	return r, nil
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFileSize+1))
}

// Digest changes whenever the text of the rules does.
func (r *Rules) Digest() string { return r.digest }
