package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/seek"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// checkSeekable makes sure that the source is a gzip file whose ranges are of one version.
func (r *Reader) checkSeekable() error {
	source, ok := r.source.(RangeSource)
	if !ok {
		return fmt.Errorf("%w: it is a stream", ErrCannotSeek)
	}
	switch probe, err := source.Probe(r.ctx); {
	case err != nil:
		return err
	case !probe.HasRanges || probe.Size < 0:
		return fmt.Errorf("%w: its server has no byte ranges", ErrCannotSeek)
	case !probe.HasVersion:
		return fmt.Errorf("%w: its server gives no strong ETag", ErrCannotSeek)
	}
	const gzipMagic = "\x1f\x8b"
	in := source.Ranges(r.ctx, []Range{{End: min(int64(len(gzipMagic)), source.Size())}})
	defer in.Close()
	start, err := io.ReadAll(in)
	if err == nil && string(start) != gzipMagic {
		return fmt.Errorf("%w: it is not gzip", ErrCannotSeek)
	}
	return err
}

// openSeeking starts the pass that offers every entry to Want, and hops over large unwanted ones.
func (r *Reader) openSeeking() *pass {
	p, source := r.newPass(), r.source.(RangeSource)
	fetch := func(ctx context.Context, start, end int64) io.ReadCloser {
		in := source.Ranges(ctx, []Range{{start, end}})
		return struct {
			io.Reader
			io.Closer
		}{io.TeeReader(in, counter{&r.bytesRead}), in}
	}
	var entries *seek.Reader
	entries = seek.Open(p.ctx, fetch, source.Size(), r.opts.Threads, func(raw *tarstream.Info) (bool, error) {
		p.entriesEnd, r.summary.HasSkipped = raw.End, entries.HasHopped()
		return r.opts.Want(infoOf(raw))
	})
	// The total is the most that can still come, and shrinks with each hop.
	p.cleanups = append(p.cleanups, r.watch(func() int64 { return r.bytesRead.Load() + entries.Left() }), entries.Close)
	p.scanner = entries.Scanner
	p.next = func() (*tarstream.Entry, *tarstream.Body, error) {
		raw, body, err := entries.NextEntry()
		if r.summary.HasSkipped = entries.HasHopped(); errors.Is(err, ErrMisled) {
			err = fault.Failed("%w", err).WithHint("read it again without seeking")
		}
		return raw, body, err
	}
	p.verify = func() error {
		if r.offsets = entries.Offsets(); !entries.HasHopped() {
			p.trailer = p.scanner.Trailer()
		}
		return source.Confirm(r.ctx)
	}
	return p
}

// rereadAfterSeeking finds the entries to which a seeking pass has given the offsets.
func (r *Reader) rereadAfterSeeking(offsets []int64) (*pass, error) {
	given := map[int64]int64{} // by where the entry lies
	for _, offset := range offsets {
		given[r.offsets.InTar(offset)] = offset
	}
	p, err := r.openAgain(slices.Collect(maps.Keys(given)))
	if err != nil {
		return nil, err
	}
	next := p.next
	p.next = func() (*tarstream.Entry, *tarstream.Body, error) {
		raw, body, err := next()
		if err == nil {
			raw.Offset, raw.End = given[raw.Offset], given[raw.Offset]+raw.End-raw.Offset
		}
		return raw, body, err
	}
	return p, nil
}

// countSkippable returns a want that also adds up what seeking would have spared.
func (r *Reader) countSkippable(scanner *tarstream.Scanner, want func(Info) (bool, error)) func(Info) (bool, error) {
	var position, start int64 // in the file: of the latest piece, and of the last entry
	var size int64            // of that entry, if it was unwanted
	scanner.Tap(func(p *piece.Piece, _ int64) { position = p.Origin.To / 8 })
	return func(info Info) (bool, error) {
		r.summary.Skippable += seek.Spares(size, position-start)
		wanted, err := want(info)
		start, size = position, info.Size
		if wanted {
			size = 0
		}
		return wanted, err
	}
}
