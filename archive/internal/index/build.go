package index

import (
	"crypto/sha256"
	"math"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// Ranges only ever start at entries, so only entries get points: where the owner
// changes, and now and then for the sake of --keep, --drop and profiles. Both
// distances are in bits of the tarball.
const (
	minSpacing = 8 * 32 << 10
	maxSpacing = 8 * 2 << 20
)

const (
	// lookAhead is how much output after a point shows what it needs of its window.
	lookAhead = 2 * inflate.WindowSize

	// maxHistory bounds the pieces that are held. A block that outlasts them gets
	// no point, and an earlier one serves.
	maxHistory = 32
)

// A Builder makes an index as a by-product of reading a tarball. It must be
// written the tarball's bytes, and be shown its pieces and its entries.
type Builder struct {
	hasher
	index    Index
	inflater *inflate.Inflater

	history        []piece.Piece
	marks          []point // blocks whose entries are not all known yet
	boundaries     []bool  // for each entry: its owner differs from the one before
	started, ended int     // entries whose first, and whose last, block has been passed
}

// NewBuilder returns an empty Builder.
func NewBuilder() *Builder {
	return &Builder{hasher: hasher{hash: sha256.New()}, inflater: inflate.New(1)}
}

// Sum returns the digest of what has been written.
func (b *Builder) Sum(prefix []byte) []byte { return b.hash.Sum(prefix) }

// Add takes the next entry. A boundary is one that a run may want without the
// one before it.
func (b *Builder) Add(e tarstream.Info, boundary bool) {
	b.index.Entries = append(b.index.Entries, Entry{Info: e})
	b.boundaries = append(b.boundaries, boundary)
}

// Observe is a [piece.Tap].
func (b *Builder) Observe(p *piece.Piece, consumedUpTo int64) {
	p.Buffer.Retain()
	p.Origin.Buffer.Retain()
	b.history = append(b.history, *p)
	for _, block := range p.Origin.Blocks {
		if offset := p.Offset + int64(block.At); len(b.marks) == 0 || offset > b.marks[len(b.marks)-1].offset {
			b.marks = append(b.marks, point{bit: block.Bit, offset: offset})
		}
	}
	for len(b.marks) > 1 && b.marks[1].offset <= consumedUpTo && b.marks[0].offset+lookAhead <= p.End() {
		b.passBlock()
	}
	for len(b.history) > maxHistory || len(b.marks) > 0 && b.history[0].End() < b.marks[0].offset-inflate.WindowSize {
		b.history[0].Buffer.Release()
		b.history[0].Origin.Buffer.Release()
		b.history = b.history[1:]
	}
}

// Finish returns the index, once the tarball has been read to its end.
func (b *Builder) Finish(trailer int64) *Index {
	b.marks = append(b.marks, point{bit: 8 * b.size, offset: math.MaxInt64})
	for len(b.marks) > 1 {
		b.passBlock()
	}
	x := &b.index
	x.Size, x.SHA256, x.Trailer, x.states = b.size, [sha256.Size]byte(b.Sum(nil)), trailer, b.states
	return x
}

// passBlock deals with the entries that start or end in the oldest block.
func (b *Builder) passBlock() {
	block, next, entries := b.marks[0], b.marks[1], b.index.Entries
	b.marks = b.marks[1:]
	distance := block.bit
	if n := len(b.index.points); n > 0 {
		distance -= b.index.points[n-1].bit
	}
	wanted := false
	for ; b.started < len(entries) && entries[b.started].Offset < next.offset; b.started++ {
		wanted = wanted || distance >= maxSpacing || distance >= minSpacing && b.boundaries[b.started]
	}
	for ; b.ended < len(entries) && entries[b.ended].End <= next.offset; b.ended++ {
		entries[b.ended].endCell = cellsIn((next.bit + 7) / 8)
	}
	if wanted {
		b.addPoint(block)
	}
}

func (b *Builder) addPoint(at point) {
	windowStart := max(0, at.offset-inflate.WindowSize)
	if b.history[0].Offset > windowStart {
		return
	}
	var window, source []byte
	for _, p := range b.history {
		if p.Offset >= at.offset+lookAhead {
			break
		}
		clamp := func(offset int64) int64 { return min(max(offset-p.Offset, 0), int64(len(p.Data))) }
		window = append(window, p.Data[clamp(windowStart):clamp(at.offset)]...)
		if skip := at.bit>>3 + int64(len(source)) - p.Origin.From>>3; skip < int64(len(p.Origin.Bytes)) {
			source = append(source, p.Origin.Bytes[skip:]...)
		}
	}
	at.window = packWindow(b.inflater.Sparse(inflate.Point{Bit: at.bit, Window: window}, source))
	b.index.points = append(b.index.points, at)
}
