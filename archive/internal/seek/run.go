package seek

import (
	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// A run decodes from one place in the file on.
//
// What it has asked for beyond the next hop is wasted. So it asks for little more than
// is sure to be needed, and for more the longer it has gone without a hop.
type run struct {
	link      *link
	decoder   *inflate.Reader
	readAhead int64        // with which the decoder has its full speed
	first     *piece.Piece // decoded before the run began; may be nil

	// These are under the link's lock. All are offsets in the file.
	start, decoded       int64
	requested, limit     int64
	chunkStart, chunkEnd int64 // of what the decoder is waiting for
	isClosed             bool

	ceiling int64 // beyond which it asks only for what the decoder is waiting for

	read int64 // belongs to the decoder
}

func newRun(l *link, f *inflate.Inflater, start int64) *run {
	return &run{link: l, readAhead: f.ReadAhead(), start: start, decoded: start, requested: start, limit: start, read: start, ceiling: l.size}
}

// next returns the next piece. sure is an offset up to which the file is likely to be needed.
// With isLavish, time counts and bytes do not.
func (r *run) next(sure int64, isLavish bool) (*piece.Piece, error) {
	if p := r.first; p != nil {
		r.first = nil
		return p, nil
	}
	r.link.locked(func() {
		underWay := r.link.meter.underWay()
		most := min(maxAhead, 3*(r.readAhead+underWay))
		ahead := max(minPartSize, underWay) + (r.decoded-r.start)/8
		if isLavish {
			ahead = most
		}
		r.limit = max(r.limit, min(max(sure, r.decoded)+ahead, r.decoded+most, r.ceiling))
		r.request()
	})
	p, err := r.decoder.Next()
	if err != nil {
		return nil, err
	}
	r.link.locked(func() { r.decoded = p.Origin.To / 8 })
	return p, nil
}

func (r *run) request() {
	const slack = 1 << 10 // by which chunks overlap
	if r.decoded+slack >= r.chunkStart {
		r.limit = max(r.limit, r.chunkEnd+slack) // or else nothing would ever be decoded
	}
	r.requested = r.link.request(r.requested, r.limit, min(max((r.limit-r.decoded)/8, minPartSize), maxPartSize))
}

// NextChunkSize implements [inflate.PacedSource].
func (r *run) NextChunkSize() (size int) {
	r.link.locked(func() {
		const chunksAtHand = 8
		size = int(max((r.limit-r.decoded)/chunksAtHand, minPartSize/2))
		r.chunkStart, r.chunkEnd = r.read, r.read+int64(size)
		if !r.isClosed {
			r.request()
		}
	})
	return size
}

// Read is for the decoder.
func (r *run) Read(out []byte) (int, error) {
	n, err := r.link.readAt(out, r.read, func() bool { return r.isClosed })
	r.read += int64(n)
	return n, err
}

// slowDown makes the run ask for as little as at its start.
func (r *run) slowDown() { r.link.locked(func() { r.start = r.decoded }) }

// progress returns how far the run has decoded, and how far it has asked.
func (r *run) progress() (decoded, requested int64) {
	r.link.mu.Lock()
	defer r.link.mu.Unlock()
	return r.decoded, r.requested
}

func (r *run) close() {
	r.link.locked(func() { r.isClosed = true })
	r.decoder.Close()
}
