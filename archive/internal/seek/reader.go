package seek

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// ErrMisled means that a skip went wrong in a way that recovery cannot correct.
var ErrMisled = errors.New("seeking has gone wrong")

// A Reader yields the entries of a gzip tarball, and is the [piece.Source] of their bytes.
type Reader struct {
	Scanner *tarstream.Scanner

	ctx      context.Context
	want     func(*tarstream.Info) (bool, error)
	file     File
	inflater *inflate.Inflater
	run      *run
	last     *piece.Piece // the latest piece from run
	position atomic.Int64 // the file offset up to which everything has been requested or skipped

	entryEnd   tarOffset  // the end of the entry that is being read
	sample     *sampling  // nil unless the current entry is a candidate for a skip
	neededUpTo fileOffset // the file is likely to be needed up to here
	wasted     int64      // bytes spent on failed skips
	gaps       []gap

	order    order
	recovery *recovery // nil until the end of the file has been reached
}

// Open starts to read a file. want is asked once for each entry.
func Open(ctx context.Context, file File, threads int, want func(*tarstream.Info) (bool, error)) *Reader {
	r := &Reader{ctx: ctx, want: want, file: file, inflater: inflate.New(threads), order: newOrder()}
	r.Scanner = tarstream.NewScanner(r)
	r.startAt(inflate.Point{}, fileOffset(file.Size()))
	return r
}

// startAt starts a run at p. The run does not request ahead beyond ceiling.
func (r *Reader) startAt(p inflate.Point, ceiling fileOffset) {
	start := bitOffset(p.Bit).inFile()
	r.run, r.last = newRun(openInput(r.ctx, r.file, start), start, paceOf(r.file)), nil
	r.run.ceiling = ceiling
	r.run.decoder = r.inflater.Open(r.ctx, r.run, p)
}

// HasSkipped reports whether any of the file has been left out, so that its CRC
// is unchecked.
func (r *Reader) HasSkipped() bool { return len(r.gaps) > 0 }

// Left returns how many bytes of the file lie ahead. Any goroutine may call it.
func (r *Reader) Left() int64 { return r.file.Size() - r.position.Load() }

// NextEntry returns the next wanted entry. It returns io.EOF only after
// verifying that no entry was missed.
func (r *Reader) NextEntry() (*tarstream.Entry, *tarstream.Body, error) {
	for {
		e, body, err := r.nextOfAll()
		if err != nil {
			return nil, nil, err
		}
		wanted, err := r.want(&e.Info)
		r.entryEnd, r.sample = tarOffset(e.End), nil
		if wanted || err != nil {
			return e, body, err
		}
		if size := e.End - body.Start(); size >= minSize && r.maySkip() {
			r.sample = &sampling{start: tarOffset(body.Start()), end: r.entryEnd, size: min(e.Size, size)}
		}
	}
}

func (r *Reader) nextOfAll() (*tarstream.Entry, *tarstream.Body, error) {
	for r.recovery == nil {
		e, body, err := r.Scanner.Next()
		switch {
		case err == io.EOF:
			r.beginRecovery()
		case err != nil:
			return nil, nil, err
		case r.HasSkipped() && r.order.mustWait(e, body):
		default:
			r.order.add(&e.Info, tarOffset(e.Offset))
			return e, body, nil
		}
	}
	return r.nextLate()
}

// maySkip reports whether skips are still allowed. They stop after the first
// gzip member, since a trailer counts only its own member, and after too many
// skips have been made or have failed.
func (r *Reader) maySkip() bool {
	return r.recovery == nil && r.run.decoder.Members() == 0 && len(r.gaps) < maxGaps && r.wasted < r.file.Size()/20
}

// Next implements [piece.Source].
func (r *Reader) Next() (*piece.Piece, error) {
	if err := r.lookAhead(); err != nil {
		return nil, err
	}
	p, err := r.run.next(r.neededUpTo, paceOf(r.file))
	if err != nil {
		return nil, err
	}
	r.last = p
	if r.recovery != nil {
		return p, r.checkLanding(p)
	}
	r.position.Store(int64(r.run.requested()))
	return p, nil
}

// lookAhead skips the rest of the current entry if it can. Otherwise it
// estimates how far the entry extends in the file, so that those bytes are
// requested early.
func (r *Reader) lookAhead() error {
	p := r.last
	if p == nil || endOf(p).tar >= r.entryEnd {
		return nil
	}
	here := endOf(p)
	if s := r.sample; s != nil {
		ratio, isKnown := s.add(p)
		if !isKnown {
			return nil
		}
		r.sample = nil
		if ratio >= minRatio && !s.isTar && r.maySkip() {
			return r.skip(s, here, ratio)
		}
	}
	if len(p.Data) > 0 && p.Origin.To > p.Origin.From {
		const caution = 0.8
		ratio := here.ratioSince(place{bitOffset(p.Origin.From), tarOffset(p.Offset)})
		r.neededUpTo = here.bit.inFile().plus(int64(caution * ratio * float64(r.entryEnd.minus(here.tar))))
	}
	return nil
}

// Close implements [piece.Source].
func (r *Reader) Close() { r.run.close() }
