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

// ErrMisled means that a hop went wrong in a way that later entries cannot make up for.
var ErrMisled = errors.New("seeking has gone wrong")

// A Reader yields the entries of a gzip tarball, and is the [piece.Source] of their bytes.
type Reader struct {
	Scanner *tarstream.Scanner

	want     func(*tarstream.Info) (bool, error)
	link     *link
	inflater *inflate.Inflater
	run      *run
	last     *piece.Piece // that the run has given
	position atomic.Int64 // in the file, up to which all has been read or hopped over

	entryEnd  int64   // of the entry that is being read
	sample    *sample // nil unless that may be hopped over
	sure      int64   // the file is likely to be needed up to here
	skippable int64   // by all hops so far, whether or not they were taken
	wasted    int64   // on hops that failed
	gaps      []gap

	order   order
	mending *mending // nil until the end of the file has been reached
}

// Open starts to read a file of the given size. want is asked once for each entry.
func Open(ctx context.Context, fetch Fetch, size int64, threads int, want func(*tarstream.Info) (bool, error)) *Reader {
	r := &Reader{want: want, link: newLink(ctx, fetch, size), inflater: inflate.New(threads), order: newOrder()}
	r.Scanner = tarstream.NewScanner(r)
	r.startAt(inflate.Point{})
	return r
}

func (r *Reader) startAt(p inflate.Point) {
	r.run, r.last = newRun(r.link, r.inflater, p.Bit/8), nil
	r.run.decoder = r.inflater.Open(r.link.ctx, r.run, p)
}

// HasHopped reports whether any of the file has been left out, so that its CRC is unchecked.
func (r *Reader) HasHopped() bool { return len(r.gaps) > 0 }

// Left returns how many bytes of the file lie ahead. Any goroutine may call it.
func (r *Reader) Left() int64 { return r.link.size - r.position.Load() }

// NextEntry returns the next wanted entry. It returns io.EOF only when it has been proved
// that none was missed.
func (r *Reader) NextEntry() (*tarstream.Entry, *tarstream.Body, error) {
	for {
		e, body, err := r.nextOfAll()
		if err != nil {
			return nil, nil, err
		}
		wanted, err := r.want(&e.Info)
		if r.entryEnd, r.sample = e.End, nil; wanted || err != nil {
			return e, body, err
		}
		if size := e.End - body.Start(); size >= MinSize && r.mayHop() {
			r.sample = &sample{start: body.Start(), end: e.End, size: min(e.Size, size)}
		}
	}
}

func (r *Reader) nextOfAll() (*tarstream.Entry, *tarstream.Body, error) {
	for r.mending == nil {
		e, body, err := r.Scanner.Next()
		switch {
		case err == io.EOF:
			r.beginMending()
		case err != nil:
			return nil, nil, err
		case r.HasHopped() && r.order.mustWait(e, body):
		default:
			r.order.add(&e.Info, e.Offset)
			return e, body, nil
		}
	}
	return r.nextLate()
}

// mayHop is false after a first gzip member, since a trailer counts only its own member,
// and once the input has proved hard to guess.
func (r *Reader) mayHop() bool {
	return r.mending == nil && r.run.decoder.Members() == 0 && len(r.gaps) < maxGaps && r.wasted < r.link.size/10
}

// Next implements [piece.Source].
func (r *Reader) Next() (*piece.Piece, error) {
	if err := r.lookAhead(); err != nil {
		return nil, err
	}
	p, err := r.run.next(r.sure, r.isLavish())
	if err != nil {
		return nil, err
	}
	r.last = p
	r.link.locked(func() { r.link.keepOnly(p.Origin.To/8, r.link.size) })
	if r.mending != nil {
		err := r.mending.see(p)
		if g := r.mending.open; g != nil && g.arrived {
			r.run.ceiling = g.guessedEnd
		}
		return p, err
	}
	_, requested := r.run.progress()
	r.position.Store(max(r.position.Load(), requested))
	return p, nil
}

// isLavish reports whether so little could be skipped so far, on so fast a link, that
// pacing the requests would cost more time than it saves.
func (r *Reader) isLavish() bool {
	const trial, fastRate = 16 << 20, 100e6
	position := r.position.Load()
	return r.mending == nil && position > trial && r.skippable < position/6 && r.link.rate() > fastRate
}

// lookAhead hops if the entry allows it, and else works out how much of the file it will take.
func (r *Reader) lookAhead() error {
	p := r.last
	if p == nil || p.End() >= r.entryEnd {
		return nil
	}
	if s := r.sample; s != nil {
		ratio, isKnown := s.add(p)
		if !isKnown {
			return nil
		}
		if r.sample = nil; ratio >= MinRatio && !s.isTar && r.mayHop() {
			return r.hop(s, p, ratio)
		}
	}
	if len(p.Data) > 0 && p.Origin.To > p.Origin.From {
		const caution = 0.8
		bytesPerByte := float64(p.Origin.To-p.Origin.From) / 8 / float64(len(p.Data))
		r.sure = p.Origin.To/8 + int64(caution*bytesPerByte*float64(r.entryEnd-p.End()))
	}
	return nil
}

// Close implements [piece.Source].
func (r *Reader) Close() {
	r.run.close()
	r.link.close()
}
