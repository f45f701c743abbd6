package prune

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

func errSeekAndDigest() error {
	return fault.Usage("--seek does not go with --sha256, since a digest needs every byte").
		WithHint("leave one out, or give an --index of this tarball, which spares more and proves the digest too")
}

// trySeeking returns a reader that seeks, or nil if that is not asked for or not possible.
func (j *job) trySeeking(ctx context.Context, source archive.Source, opts archive.ReadOptions) (entryReader, error) {
	if !j.opts.Seek {
		return nil, nil
	}
	if opts.SHA256 != "" {
		return nil, errSeekAndDigest()
	}
	opts.Seek, opts.Digest = true, false
	reader, err := archive.NewReader(ctx, source, opts)
	switch {
	case errors.Is(err, archive.ErrCannotSeek):
		j.note(err.Error() + "; reading all of it")
		return nil, nil
	case err != nil:
		return nil, err
	case j.opts.Index != "":
		j.note("no index is written, since --seek does not read all of the tarball")
	}
	return reader, nil
}

// blameSeeking marks an error that may be about bytes which a hop took for an entry.
func blameSeeking(err error, read archive.Summary) error {
	switch {
	case errors.Is(err, archive.ErrMisled):
	case read.HasSkipped && (errors.Is(err, archive.ErrDamaged) || errors.Is(err, archive.ErrEntry) || errors.Is(err, archive.ErrLimit)):
		err = fmt.Errorf("%w, or else %w", err, archive.ErrMisled)
	default:
		return err
	}
	return fault.Failed("%w", err).WithHint("run again without --seek, or write to a file or directory, for which that is done by itself")
}

// suggestSeeking says what the flag would have spared a slow download.
func (j *job) suggestSeeking(ctx context.Context, source archive.Source, read archive.Summary, took time.Duration) {
	remote, isRemote := source.(archive.RangeSource)
	if !isRemote || !fetch.IsURL(source.Name()) || j.opts.Index != "" || j.sha256 != "" || !isWorthSeeking(read, took) {
		return
	}
	if probe, err := remote.Probe(ctx); err == nil && probe.HasRanges && probe.HasVersion {
		j.note(fmt.Sprintf("--seek would have skipped about %s of this download", humanize.Bytes(uint64(read.Skippable))))
	}
}

func isWorthSeeking(read archive.Summary, took time.Duration) bool {
	const gigabyte, slowRate = 1e9, 250e6 // at a higher rate, decoding takes much of the time
	return read.Skippable > gigabyte && float64(read.BytesRead)/took.Seconds() < slowRate
}
