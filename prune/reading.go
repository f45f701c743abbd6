package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
)

// A reading is the cheapest way to read the input that has turned out to work.
type reading struct {
	*archive.Reader
	index     *archive.Index // that it uses; may be nil
	indexPath string         // of that, if it is the install's or a stopped run's
	shortcut  string         // what a second attempt would do without; empty for nothing
	seeks     bool
}

func (r *reading) knowsAllEntries() bool { return r.index != nil && !r.index.IsPartial() }

// An ownIndex is one that the directory has.
type ownIndex struct {
	*archive.Index
	path string
}

// openReading takes the first of these that works: an index of the directory's that has all
// that the options ask for, the named index, any other of the directory's, seeking, and a
// reading of all. It returns nil for an estimate that has no index.
func (c *copier) openReading(ctx context.Context, opts archive.ReadOptions) (*reading, error) {
	in, named := c.ends.input, c.ends.index
	if in.directory != nil {
		reader, err := archive.NewListReader(ctx, in.directory.entries, opts)
		return &reading{Reader: reader}, err
	}
	own := c.ownIndexes()
	wantsSHA256 := c.sha256 != "" || c.opts.Digests || c.opts.Index != "" && named.isLocal
	hasAll := func(x ownIndex) bool { return !x.IsPartial() && (x.HasSHA256() || !wantsSHA256) }
	r, err := c.tryOwn(ctx, opts, filter(own, hasAll))
	if err != nil || r != nil && !named.isLocal {
		return r, err
	}
	if err := named.find(ctx, in); err != nil || r != nil {
		return r, err // a local index may still have to be written
	}
	if r, err := c.tryNamed(ctx, opts); r != nil || err != nil {
		return r, err
	}

	// A digest to check, or an index to write, needs every byte once. A report can do without.
	needsSHA256 := c.sha256 != "" || named.mayWrite && !c.opts.Seek
	hasEnough := func(x ownIndex) bool { return !hasAll(x) && (x.HasSHA256() || !needsSHA256) }
	if r, err := c.tryOwn(ctx, opts, filter(own, hasEnough)); r != nil || err != nil || c.isEstimate() {
		return r, err
	}
	if r, err := c.trySeeking(ctx, opts); r != nil || err != nil {
		return r, err
	}
	if err := named.create(ctx); err != nil {
		return nil, err
	}
	opts.SHA256 = cmp.Or(opts.SHA256, in.offeredSHA256())
	opts.MakeIndex, opts.IndexLog = named.mayWrite, c.indexLog()
	reader, err := archive.NewReader(ctx, in.source, opts)
	return &reading{Reader: reader}, err
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// isEstimate reports whether the run is the dry run of an upgrade, which fetches no entry.
func (c *copier) isEstimate() bool { return c.upgrade != nil && c.opts.DryRun }

// ownIndexes returns those that can be read, the complete ones first.
func (c *copier) ownIndexes() (indexes []ownIndex) {
	if !c.ends.hasDirectory() || c.ends.input.isStream || c.isPlain {
		return nil
	}
	var partial []ownIndex
	for _, path := range install.IndexPaths(c.opts.Directory, c.ends.old) {
		x, err := readIndexFile(path)
		switch {
		case err != nil: // which costs only time
		case x.IsPartial():
			partial = append(partial, ownIndex{x, path})
		default:
			indexes = append(indexes, ownIndex{x, path})
		}
	}
	return append(indexes, partial...)
}

// indexLog returns nil unless there is an install, and an input that could be read again.
func (c *copier) indexLog() io.Writer {
	if c.ends.install() == nil || c.ends.input.isStream {
		return nil
	}
	return c.ends.install().IndexLog()
}

// tryOwn returns nil if none of the indexes fits.
func (c *copier) tryOwn(ctx context.Context, opts archive.ReadOptions, indexes []ownIndex) (*reading, error) {
	for _, x := range indexes {
		r, misfit, err := c.tryIndex(ctx, opts, x.Index)
		if err != nil {
			return nil, err
		}
		if misfit != nil {
			continue
		}
		r.indexPath, r.shortcut = x.path, "the install's index"
		if x.IsPartial() {
			r.shortcut = "the stopped download"
		}
		if opts.Digest && !x.HasSHA256() {
			c.note("the report will lack the input's SHA-256, since no run has computed that, and it would take a whole download")
		}
		return r, nil
	}
	return nil, nil
}

// tryNamed returns nil if there is no such index that fits.
func (c *copier) tryNamed(ctx context.Context, opts archive.ReadOptions) (*reading, error) {
	named := c.ends.index
	if named.stored == nil || named.isShelf && c.isPlain {
		return nil, nil
	}
	if opts.SHA256 != "" && !named.stored.HasSHA256() {
		c.warn(fmt.Sprintf("the index %s has no SHA-256 to check; going on without", named.name))
		return nil, nil
	}
	r, misfit, err := c.tryIndex(ctx, opts, named.stored)
	switch {
	case misfit != nil:
		named.explainMisfit(misfit, c.ends.input)
	case err == nil && named.isShelf:
		r.shortcut = "the shelf's index"
	}
	return r, err
}

// tryIndex returns a reading, or why the index is of no use, or why the run must end.
func (c *copier) tryIndex(ctx context.Context, opts archive.ReadOptions, x *archive.Index) (r *reading, misfit, err error) {
	opts.Index, opts.Digest = x, false // an index with a SHA-256 gives that unasked
	if x.HasSHA256() {
		opts.SHA256 = cmp.Or(opts.SHA256, c.ends.input.offeredSHA256())
	}
	if x.IsPartial() {
		opts.IndexLog = c.indexLog()
	}
	c.reuse.index = x
	reader, err := archive.NewReader(ctx, c.ends.input.source, opts)
	if err == nil {
		return &reading{Reader: reader, index: x}, nil, nil
	}
	// A server may refuse ranges alone. If not, the next reading meets the same refusal.
	_, isRefused := errors.AsType[*archive.StatusError](err)
	if isRefused && !errors.Is(err, archive.ErrGaveUp) || isMisfit(err) {
		return nil, err, nil
	}
	return nil, nil, err
}

func isMisfit(err error) bool {
	return errors.Is(err, archive.ErrIndexMismatch) || errors.Is(err, archive.ErrNoRanges) || errors.Is(err, fetch.ErrChanged)
}

// blameShortcut marks a failure that a reading of all might not meet.
func (r *reading) blameShortcut(err error) error {
	hasSkipped := r.Summary().HasSkipped
	isOfTheInput := isMisfit(err) || errors.Is(err, archive.ErrDamaged) || errors.Is(err, archive.ErrMisled) || errors.Is(err, fetch.ErrDownload)
	// A hop may have taken a file's content for entries.
	mayBeOfAHop := hasSkipped && (errors.Is(err, archive.ErrEntry) || errors.Is(err, archive.ErrLimit))
	if r.shortcut == "" || !isOfTheInput && !mayBeOfAHop || !r.seeks && errors.Is(err, archive.ErrGaveUp) {
		return err
	}
	if !r.seeks {
		return &shortcutError{err, r.shortcut}
	}
	if mayBeOfAHop || hasSkipped && errors.Is(err, archive.ErrDamaged) {
		err = fmt.Errorf("%w, or else %w", err, archive.ErrMisled)
	}
	hinted := fault.Failed("%w", err).WithHint("run again without --seek, or write to a file or directory, for which that is done by itself")
	return &shortcutError{hinted, r.shortcut}
}
