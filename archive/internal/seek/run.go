package seek

import (
	"context"
	"sync"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// A run decodes from one place in the file on, and lets its decoder read only up to a limit.
type run struct {
	input   *input
	decoder *inflate.Reader
	first   *piece.Piece // decoded before the run began; may be nil
	ceiling fileOffset   // beyond this offset, request only what the decoder is waiting for
	read    fileOffset   // used only by the decoder's goroutine

	mu                   sync.Mutex
	changed              sync.Cond
	pace                 pace
	lastChance           fileOffset // where a chance to skip was last missed, or the run's start
	decoded, limit       fileOffset
	chunkStart, chunkEnd fileOffset // the chunk that the decoder is waiting for
	isStopped            bool
}

func newRun(in *input, start fileOffset, p pace) *run {
	r := &run{input: in, ceiling: in.size, read: start, pace: p, lastChance: start, decoded: start, limit: start}
	r.changed.L = &r.mu
	return r
}

// locked makes a change, and wakes the decoder.
func (r *run) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.changed.Broadcast()
}

// next returns the next piece. The file is likely to be needed up to neededUpTo.
func (r *run) next(neededUpTo fileOffset, p pace) (*piece.Piece, error) {
	if first := r.first; first != nil {
		r.first = nil
		return first, nil
	}
	r.locked(func() {
		wanted := max(neededUpTo, r.decoded).plus(p.ahead(r.decoded.minus(r.lastChance)))
		r.pace, r.limit = p, max(r.limit, min(wanted, r.decoded.plus(maxAhead), r.ceiling))
		r.request()
	})
	next, err := r.decoder.Next()
	if err != nil {
		return nil, err
	}
	r.locked(func() { r.decoded = endOf(next).bit.inFile() })
	return next, nil
}

func (r *run) request() {
	const overlap = 1 << 10 // enough for the overhang between the decoder's chunks
	if r.decoded.plus(overlap) >= r.chunkStart {
		r.limit = max(r.limit, r.chunkEnd.plus(overlap)) // the decoder cannot make progress until its chunk is complete
	}
	r.input.request(r.limit, r.pace.partSize(r.limit.minus(r.decoded)))
}

// NextChunkSize implements [inflate.PacedSource].
func (r *run) NextChunkSize() (size int) {
	r.locked(func() {
		const chunksAtHand, largest = 8, 1 << 20
		size = int(min(max(r.limit.minus(r.decoded)/chunksAtHand, minPartSize), largest))
		r.chunkStart, r.chunkEnd = r.read, r.read.plus(int64(size))
		if !r.isStopped {
			r.request()
		}
	})
	return size
}

// Read gives the decoder its input. It blocks until the bytes have been
// requested.
func (r *run) Read(out []byte) (int, error) {
	r.mu.Lock()
	for !r.isStopped && r.read >= r.input.requested && r.read < r.input.size {
		r.changed.Wait()
	}
	isStopped, requested := r.isStopped, r.input.requested
	r.mu.Unlock()
	if isStopped {
		return 0, context.Canceled
	}
	n, err := r.input.readAt(out[:min(int64(len(out)), requested.minus(r.read))], r.read)
	r.read = r.read.plus(int64(n))
	return n, err
}

// missChance records that a skip was missed because its bytes were already
// requested. It resets the read-ahead to its minimum, since more chances are
// likely to follow.
func (r *run) missChance() { r.locked(func() { r.lastChance = r.decoded }) }

// requested returns how far the run has asked.
func (r *run) requested() fileOffset {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.input.requested
}

// stop ends the decoding, and leaves the input for another run.
func (r *run) stop() {
	r.locked(func() { r.isStopped = true })
	r.decoder.Close()
}

func (r *run) close() {
	r.input.cancel()
	r.stop()
	r.input.close()
}
