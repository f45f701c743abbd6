package prune

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

// openReader starts to read the input: by its index, by seeking, or whole. With
// an index, the planner has judged every indexed entry by the time openReader
// returns.
func (c *copier) openReader(ctx context.Context) (err error) {
	opts := archive.ReadOptions{Threads: c.opts.Threads, Want: c.want, Has: c.out.Has, Group: c.planner.Group, OnProgress: c.progress}
	if c.in.Kind == source.Directory {
		c.reader, err = archive.NewListReader(ctx, c.in.Entries, opts)
		return err
	}
	if c.in.seeks() {
		if err := c.trySeeking(ctx, opts); err != nil || c.reader != nil {
			return err
		}
	}
	if !c.isEstimate() {
		if c.slot, err = c.indexes.Slot(ctx, c.in.Choice); err != nil {
			return err
		}
	}

	index := c.in.Index
	opts.Index, c.report.Indexed = index, index != nil
	if index == nil || index.HasSHA256() {
		opts.SHA256, opts.Digest = c.sha256, c.opts.Digests
		if opts.SHA256 == "" {
			offered, err := c.in.OfferedSHA256(ctx)
			if err != nil {
				return err
			}
			opts.SHA256 = offered
		}
	} else if c.opts.Digests {
		c.note("the report will lack the input's SHA-256, since the index does not have it, and computing it takes a whole download")
	}
	if index == nil || index.IsPartial() {
		opts.IndexLog, opts.MakeIndex = c.out.IndexLog(), index == nil && c.slot.IsWanted()
	}
	opened, err := c.in.Open(ctx)
	if err == nil {
		c.reader, err = archive.NewReader(ctx, opened, opts)
	}
	return err
}

// want lets the planner judge an entry, and reports whether to read its
// content. A dry run wants no content, except an estimate, which needs the
// reader to add up what a real run would fetch.
func (c *copier) want(info archive.Info) (bool, error) {
	isWanted, err := c.planner.Want(info)
	return isWanted && (!c.opts.DryRun || c.isEstimate()), err
}

// trySeeking opens a seeking reader. If the source does not allow seeking, it
// says so in a note and leaves c.reader nil.
func (c *copier) trySeeking(ctx context.Context, opts archive.ReadOptions) error {
	if c.sha256 != "" {
		return errSeekAndDigest()
	}
	opened, err := c.in.Open(ctx)
	if err != nil {
		return err
	}
	opts.Seek = true
	c.reader, err = archive.NewReader(ctx, opened, opts)
	_, isRefused := errors.AsType[*archive.StatusError](err) // the server may refuse only range requests
	switch {
	case errors.Is(err, archive.ErrCannotSeek), isRefused, isBadRangeReply(err):
		c.note(err.Error() + "; reading all of it")
		if c.in.maySeek = false; c.in.IsRemote() {
			c.in.Close()
		}
		return nil
	case err == nil && c.place.IsSet():
		c.note("no index is written, since --seek does not read all of the tarball")
	}
	return err
}

func errSeekAndDigest() error {
	return fault.Usage("--seek does not go with --sha256, since a digest needs every byte").
		WithHint("leave one out, or give an --index of this tarball, which skips more and still verifies the digest")
}

// isBadRangeReply reports whether a server has answered a range request with
// something other than that range of the same file.
func isBadRangeReply(err error) bool {
	return errors.Is(err, archive.ErrNoRanges) || errors.Is(err, fetch.ErrChanged)
}

// A shortcutError is the failure of an attempt that used a shortcut: an index
// or --seek. Reading the whole source may still succeed.
type shortcutError struct {
	error
	shortcut string // such as "--seek"
}

func (e *shortcutError) Unwrap() error { return e.error }

// blameShortcut wraps err in a shortcutError if the index or --seek may have
// caused it.
func (c *copier) blameShortcut(err error) error {
	isDamaged := errors.Is(err, archive.ErrDamaged)
	isInputError := isDamaged || isBadRangeReply(err) || errors.Is(err, archive.ErrIndexMismatch) || errors.Is(err, archive.ErrMisled) || errors.Is(err, fetch.ErrDownload)
	if c.in.Index != nil && isInputError && !errors.Is(err, archive.ErrGaveUp) {
		return &shortcutError{err, string(c.in.Origin)}
	}
	// A seek that lands in the wrong place may mistake a file's content for tar
	// entries.
	mayBeMisled := c.reader.Summary().HasSkipped && (isDamaged || errors.Is(err, archive.ErrEntry) || errors.Is(err, archive.ErrLimit))
	if !c.in.seeks() || !isInputError && !mayBeMisled {
		return err
	}
	if mayBeMisled {
		err = fmt.Errorf("%w, or else %w", err, archive.ErrMisled)
	}
	hinted := fault.Failed("%w", err).WithHint("run again without --seek, or write to a file or directory, where the run retries without --seek by itself")
	return &shortcutError{hinted, "--seek"}
}

// failedShortcut returns the shortcutError in err, if another attempt can follow it. None can with
// a stream output, which cannot take back the entries that it has written.
func (j *job) failedShortcut(ctx context.Context, err error) *shortcutError {
	if failed, ok := errors.AsType[*shortcutError](err); ok && !j.opts.IsStream() && ctx.Err() == nil {
		return failed
	}
	return nil
}

// startAgain resets the job for another attempt. The bytes that the earlier
// attempts read still count in the report.
func (j *job) startAgain(why string) {
	j.note(why)
	j.forgetWarnings()
	wastedBytes := j.report.InputBytes
	j.report = j.newReport()
	j.report.InputBytes = wastedBytes
}

// suggestShortcuts mentions --index and --seek if they would have saved much of
// a slow download.
func (c *copier) suggestShortcuts(read archive.Summary, took time.Duration) {
	if c.in.IsRemote() && isWorthAShortcut(c.opts, read, took) {
		c.note(fmt.Sprintf("with a shelf of indexes (--index), other runs fetch only what they keep; without one, --seek skips up to %s", text.Size(read.Skippable)))
	}
}

func isWorthAShortcut(o *Options, read archive.Summary, took time.Duration) bool {
	const gigabyte, slowRate = 1e9, 250e6 // above slowRate bytes a second, decoding takes much of the time
	return o.Index == "" && !o.Seek && o.SHA256 == "" && read.Skippable > gigabyte && float64(read.BytesRead)/took.Seconds() < slowRate
}
