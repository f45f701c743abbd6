package deflate

import "github.com/rocm-prune/rocm-prune/internal/piece"

// maxUnit bounds the output of a block that is worth holding back. zlib's
// largest, a block of zeros, is twice that, and costs little to compress again.
const maxUnit = 4 << 20

// A unit is a block of the source with the empty blocks before it.
type unit struct {
	start, end int64  // in the decoded stream
	from, to   int64  // bits of the source
	raw        []byte // the bytes that hold those bits
	unfit      bool   // it cannot be copied, and raw is not kept
}

// A recorder cuts the pieces of the source into units.
type recorder struct {
	done  []*unit // those that can be copied, in order
	open  *unit   // the newest, whose end is not known yet
	bit   int64   // where the last piece ended
	spare []*unit
}

// observe is a [piece.Tap].
func (r *recorder) observe(p *piece.Piece, horizon int64) {
	if p.Origin.From != r.bit || p.End() < horizon {
		r.done, r.open = nil, nil
	}
	r.bit = p.Origin.To
	if p.End() < horizon {
		return
	}
	for len(r.done) > 0 && r.done[0].end < horizon {
		r.pop()
	}
	for _, b := range p.Origin.Blocks {
		if start := p.Offset + int64(b.At); r.open == nil || start > r.open.start {
			r.extend(p, b.Bit, start)
			r.begin(b.Bit, start)
		}
		// Copying it would end the output.
		r.open.unfit = r.open.unfit || b.Final
	}
	r.extend(p, p.Origin.To, p.End())
}

// extend adds to the open unit the bits of p up to a bit and an offset.
func (r *recorder) extend(p *piece.Piece, to, end int64) {
	u := r.open
	if u == nil {
		return
	}
	base := p.Origin.From >> 3
	have := u.from>>3 + int64(len(u.raw))
	u.to, u.end = to, end
	if u.unfit = u.unfit || end-u.start > maxUnit || to-u.from > 2*8*maxUnit; !u.unfit {
		u.raw = append(u.raw, p.Origin.Bytes[have-base:(to+7)>>3-base]...)
	}
}

// begin closes the open unit and opens the next.
func (r *recorder) begin(from, start int64) {
	// A block far larger than its content is better compressed again.
	if u := r.open; u != nil && !u.unfit && int64(len(u.raw)) <= (u.end-u.start)*9/8+64 {
		r.done = append(r.done, u)
	}
	r.open = new(unit)
	if n := len(r.spare); n > 0 {
		r.open, r.spare = r.spare[n-1], r.spare[:n-1]
	}
	*r.open = unit{start: start, end: start, from: from, to: from, raw: r.open.raw[:0]}
}

// first returns the first unit from offset on that may be fit to copy, or nil.
func (r *recorder) first(offset int64) *unit {
	for len(r.done) > 0 && r.done[0].start < offset {
		r.pop()
	}
	if len(r.done) > 0 {
		return r.done[0]
	}
	if r.open != nil && !r.open.unfit && r.open.start >= offset {
		return r.open
	}
	return nil
}

func (r *recorder) pop() {
	const maxSpare = 32
	if len(r.spare) < maxSpare {
		r.spare = append(r.spare, r.done[0])
	}
	r.done = r.done[1:]
}
