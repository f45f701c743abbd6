package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/seek"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// checkSeekable checks that the source is a gzip file with byte ranges, and
// that a change between two ranges would be detected.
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
	case probe.Start != gzipMagic:
		return fmt.Errorf("%w: it is not gzip", ErrCannotSeek)
	}
	return nil
}

const gzipMagic = "\x1f\x8b"

// A seekable is a source as package seek needs it.
type seekable struct {
	RangeSource
	bytesRead *atomic.Int64
}

func (s seekable) From(ctx context.Context, offset int64) seek.Stream {
	if server, ok := s.RangeSource.(*remote); ok {
		queue := server.Queue(ctx)
		return seekStream{queue, queue.Add, s.bytesRead}
	}
	return seekStream{s.openRest(ctx, offset, false), func(Range) {}, s.bytesRead}
}

func (s seekable) Link() (rate float64, delay time.Duration, connections int) {
	if server, ok := s.RangeSource.(*remote); ok {
		return server.Link()
	}
	const decodingRate = 250e6 // bytes a second; a low estimate for a few cores
	return decodingRate, 0, fetch.DefaultConnections
}

// A seekStream counts what is requested, since that is fetched whether or not it is read.
type seekStream struct {
	io.ReadCloser
	add       func(Range)
	bytesRead *atomic.Int64
}

func (s seekStream) Request(start, end int64) {
	s.bytesRead.Add(end - start)
	s.add(Range{Start: start, End: end})
}

// openSeeking starts the pass that offers every entry to Want, and skips large
// unwanted files.
func (r *Reader) openSeeking() *pass {
	p, source := r.newPass(), r.source.(RangeSource)
	var entries *seek.Reader
	entries = seek.Open(p.ctx, seekable{source, &r.bytesRead}, r.opts.Threads, func(raw *tarstream.Info) (bool, error) {
		p.entriesEnd, r.summary.HasSkipped = raw.End, entries.HasSkipped()
		return r.opts.Want(infoOf(raw))
	})
	// The total is an upper bound, which shrinks with each skip.
	r.watch.expect(func() int64 { return r.bytesRead.Load() + entries.Left() })
	p.cleanups = append(p.cleanups, entries.Close)
	p.scanner = entries.Scanner
	p.next = func() (*Entry, error) {
		raw, body, err := entries.NextEntry()
		r.summary.HasSkipped = entries.HasSkipped()
		if errors.Is(err, ErrMisled) {
			err = fault.Failed("%w", err).WithHint("read it again without seeking")
		}
		return p.wrap(raw, body, err)
	}
	p.verify = func() error {
		r.offsets = entries.Offsets()
		if !entries.HasSkipped() {
			p.trailer = p.scanner.Trailer()
		}
		return source.Confirm(r.ctx)
	}
	return p
}

// rereadAfterSeeking reads entries again after a seeking pass. That pass gave
// provisional offsets, which must be translated to true offsets and back.
func (r *Reader) rereadAfterSeeking(offsets []int64) (*pass, error) {
	given := map[int64]int64{} // provisional offsets, by true offset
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

// countSkippable wraps want, to also add up the bytes that seeking would have
// saved.
func (r *Reader) countSkippable(scanner *tarstream.Scanner, want func(Info) (bool, error)) func(Info) (bool, error) {
	var position, start int64 // offsets in the compressed file: of the latest piece, and of the previous entry
	var size int64            // size of the previous entry if it was unwanted, or else zero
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
