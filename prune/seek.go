package prune

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

func errSeekAndDigest() error {
	return fault.Usage("--seek does not go with --sha256, since a digest needs every byte").
		WithHint("leave one out, or give an --index of this tarball, which spares more and proves the digest too")
}

// trySeeking returns a reading that seeks, or nil if that is not asked for or not possible.
func (c *copier) trySeeking(ctx context.Context, opts archive.ReadOptions) (*reading, error) {
	if !c.opts.Seek || c.isPlain {
		return nil, nil
	}
	if opts.SHA256 != "" {
		return nil, errSeekAndDigest()
	}
	opts.Seek, opts.Digest = true, false
	reader, err := archive.NewReader(ctx, c.ends.input.source, opts)
	_, isRefused := errors.AsType[*archive.StatusError](err)
	switch {
	case errors.Is(err, archive.ErrCannotSeek), isRefused: // the server may refuse only range requests
		c.note(err.Error() + "; reading all of it")
		return nil, nil
	case errors.Is(err, fetch.ErrChanged), errors.Is(err, archive.ErrNoRanges):
		return nil, &shortcutError{err, "--seek"}
	case err != nil:
		return nil, err
	case c.ends.index.mayWrite:
		c.note("no index is written, since --seek does not read all of the tarball")
	}
	return &reading{Reader: reader, shortcut: "--seek", seeks: true}, nil
}

// suggestShortcuts says what would have spared much of a slow download.
func (c *copier) suggestShortcuts(read archive.Summary, took time.Duration) {
	if c.ends.input.isRemote && c.opts.Index == "" && !c.opts.Seek && c.sha256 == "" && isWorthSeeking(read, took) {
		c.note(fmt.Sprintf("with a shelf of indexes (--index), other runs fetch only what they keep; without one, --seek skips up to %s", size(read.Skippable)))
	}
}

func isWorthSeeking(read archive.Summary, took time.Duration) bool {
	const gigabyte, slowRate = 1e9, 250e6 // at a higher rate, decoding takes much of the time
	return read.Skippable > gigabyte && float64(read.BytesRead)/took.Seconds() < slowRate
}
