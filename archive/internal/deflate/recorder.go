package deflate

import "github.com/rocm-prune/rocm-prune/archive/internal/piece"

// maxBlock limits the decoded size of a block that is buffered for copying.
// zlib's largest block, which is all zeros, is twice this size and cheap to
// compress again.
const maxBlock = 4 << 20

// A sourceBlock is a block of the source with the empty blocks before it.
type sourceBlock struct {
	start, end int64  // in the decoded stream
	from, to   int64  // bits of the source
	raw        []byte // the bytes that hold those bits
	unfit      bool   // it cannot be copied, and raw is not kept
	isLast     bool   // it ends its stream, and that was known before any of its bytes was written
}

// A Recorder keeps the blocks of a source that a [Splicer] may still copy.
type Recorder struct {
	// From is the offset before which blocks are ignored. It keeps the output
	// independent of which piece the Recorder saw first.
	From int64

	done  []*sourceBlock // the complete blocks that can be copied, in order
	open  *sourceBlock   // the newest block, whose end is not known yet
	bit   int64          // where the last piece ended
	spare []*sourceBlock

	streamStart int64 // where the zip member starts that the blocks are of; otherwise zero
}

// Observe is a [piece.Tap].
func (r *Recorder) Observe(p *piece.Piece, consumedUpTo int64) {
	if p.Origin.From != r.bit || p.Origin.StartsStream || p.End() < consumedUpTo {
		for r.open = nil; len(r.done) > 0; {
			r.pop()
		}
	}
	if p.Origin.StartsStream {
		r.streamStart = p.Offset
	}
	r.bit = p.Origin.To
	if p.End() < consumedUpTo {
		return
	}
	for len(r.done) > 0 && r.done[0].end < consumedUpTo {
		r.pop()
	}
	for _, b := range p.Origin.Blocks {
		if start := p.Offset + int64(b.At); r.open == nil || start > r.open.start {
			r.extend(p, b.Bit, start)
			r.begin(b.Bit, start)
		}
		// A final block cannot be copied, since it would end the output stream.
		r.open.unfit = r.open.unfit || b.Final
	}
	r.extend(p, p.Origin.To, p.End())
	if p.Origin.EndsStream {
		r.open.isLast = true
		r.closeBlock()
	}
}

// selfContainedFrom returns the offset from which on blocks refer to nothing before runStart.
func (r *Recorder) selfContainedFrom(runStart int64) int64 {
	if r.streamStart > 0 && runStart <= r.streamStart {
		return r.streamStart
	}
	return runStart + windowSize
}

// extend adds to the open block the bits of p up to a bit and an offset.
func (r *Recorder) extend(p *piece.Piece, to, end int64) {
	block := r.open
	if block == nil {
		return
	}
	base := p.Origin.From >> 3
	have := block.from>>3 + int64(len(block.raw))
	block.to, block.end = to, end
	block.unfit = block.unfit || end-block.start > maxBlock || to-block.from > 2*8*maxBlock
	if !block.unfit {
		block.raw = append(block.raw, p.Origin.Bytes[have-base:(to+7)>>3-base]...)
	}
}

// closeBlock ends the open block, if there is one.
func (r *Recorder) closeBlock() {
	// A block far larger than its content is better compressed again.
	if block := r.open; block != nil && !block.unfit && int64(len(block.raw)) <= (block.end-block.start)*9/8+64 {
		r.done = append(r.done, block)
	}
	r.open = nil
}

// begin closes the open block and opens the next.
func (r *Recorder) begin(from, start int64) {
	r.closeBlock()
	r.open = new(sourceBlock)
	if n := len(r.spare); n > 0 {
		r.open, r.spare = r.spare[n-1], r.spare[:n-1]
	}
	*r.open = sourceBlock{start: start, end: start, from: from, to: from, raw: r.open.raw[:0]}
}

// first returns the first block at or after offset that may be copyable, or
// nil.
func (r *Recorder) first(offset int64) *sourceBlock {
	offset = max(offset, r.From)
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

func (r *Recorder) pop() {
	const maxSpare = 32
	if len(r.spare) < maxSpare {
		r.spare = append(r.spare, r.done[0])
	}
	r.done = r.done[1:]
}
