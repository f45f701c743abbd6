package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/seek"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// checkSeekable makes sure that the source is a gzip file whose ranges are of one version.
func (r *Reader) checkSeekable() error {
	source, ok := r.source.(RangeSource)
	if !ok {
		return fmt.Errorf("%w: it is a stream", ErrCannotSeek)
	}
	probe, err := source.Probe(r.ctx)
	switch {
	case err != nil:
		return err
	case !probe.HasRanges || probe.Size < 0:
		return fmt.Errorf("%w: its server has no byte ranges", ErrCannotSeek)
	case !probe.HasVersion:
		return fmt.Errorf("%w: its server gives no strong ETag", ErrCannotSeek)
	}
	start, err := transportOf(source).firstBytes(r.ctx)
	if err == nil && start != gzipMagic {
		return fmt.Errorf("%w: it is not gzip", ErrCannotSeek)
	}
	return err
}

const gzipMagic = "\x1f\x8b"

// A seekable is a source as package seek needs it.
type seekable struct {
	RangeSource
	transport
	bytesRead *atomic.Int64
}

func (s seekable) From(ctx context.Context, offset int64) seek.Stream {
	in, request := s.queue(ctx, offset)
	return seekStream{in, request, s.bytesRead}
}

// A seekStream counts what is requested, since that is fetched whether or not it is read.
type seekStream struct {
	io.ReadCloser
	add       func(fetch.Range)
	bytesRead *atomic.Int64
}

func (s seekStream) Request(start, end int64) {
	s.bytesRead.Add(end - start)
	s.add(fetch.Range{Start: start, End: end})
}

// openSeeking starts the pass that offers every entry to Want, and hops over large unwanted ones.
func (r *Reader) openSeeking() *pass {
	p, source := r.newPass(), r.source.(RangeSource)
	var entries *seek.Reader
	entries = seek.Open(p.ctx, seekable{source, transportOf(source), &r.bytesRead}, r.opts.Threads, func(raw *tarstream.Info) (bool, error) {
		p.entriesEnd, r.summary.HasSkipped = raw.End, entries.HasHopped()
		return r.opts.Want(infoOf(raw))
	})
	// The total is the most that can still come, and shrinks with each hop.
	r.watch.expect(func() int64 { return r.bytesRead.Load() + entries.Left() })
	p.cleanups = append(p.cleanups, entries.Close)
	p.scanner = entries.Scanner
	p.next = func() (*Entry, error) {
		raw, body, err := entries.NextEntry()
		r.summary.HasSkipped = entries.HasHopped()
		if errors.Is(err, ErrMisled) {
			err = fault.Failed("%w", err).WithHint("read it again without seeking")
		}
		return p.wrap(raw, body, err)
	}
	p.verify = func() error {
		r.offsets = entries.Offsets()
		if !entries.HasHopped() {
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
	p.next = func() (*Entry, error) {
		e, err := next()
		if err != nil {
			return nil, err
		}
		e.raw.Offset, e.raw.End = given[e.Offset], given[e.Offset]+e.End-e.Offset
		return wrapEntry(e.raw, e.body, p), nil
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
