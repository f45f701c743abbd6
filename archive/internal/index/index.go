// Package index lets a run read only those parts of a gzip tarball that it keeps.
//
// As in zlib's zran, an [Index] has restart points: deflate blocks, each with the
// window before it. It also lists every entry, so that a run knows what it wants
// before it fetches anything, and it can prove each fetched byte (cells.go).
// docs/formats.md has the format.
package index

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// An Index describes one tarball.
type Index struct {
	Size    int64
	SHA256  [sha256.Size]byte
	Trailer int64 // length of the tar's end marker
	Entries []Entry

	states [][sha256.Size]byte // of the hash, after each cell but the last
	points []point
}

// An Entry is one of the tar's.
type Entry struct {
	tarstream.Info
	endCell int64 // the cells before this one are enough to decode it
}

// At returns the entry at an offset, or nil.
func (x *Index) At(offset int64) *Entry {
	i, found := slices.BinarySearchFunc(x.Entries, offset, func(e Entry, offset int64) int { return cmp.Compare(e.Offset, offset) })
	if !found {
		return nil
	}
	return &x.Entries[i]
}

// EntriesEnd returns where the tar's end marker starts.
func (x *Index) EntriesEnd() int64 {
	if len(x.Entries) == 0 {
		return 0
	}
	return x.Entries[len(x.Entries)-1].End
}

// A point is a block from which decoding can start.
type point struct {
	bit, offset int64
	window      []byte // see packWindow
}

// A Range is the bytes of the tarball from Start up to End.
type Range struct{ Start, End int64 }

// A span is a run of cells that is decoded in one go.
type span struct {
	from          point
	start, finish int64 // in cells
	tarEnd        int64
}

// mergeGap is the most cells that are fetched only to save a request.
const mergeGap = 1

// spans returns what must be decoded for the entries at the given offsets, which
// must be in order.
func (x *Index) spans(offsets []int64) []span {
	var spans []span
	for _, offset := range offsets {
		after, _ := slices.BinarySearchFunc(x.points, offset+1, func(p point, offset int64) int { return cmp.Compare(p.offset, offset) })
		var from point // the start of the file
		if after > 0 {
			from = x.points[after-1]
		}
		e, start := x.At(offset), from.bit/8/cellSize
		if len(spans) == 0 || start > spans[len(spans)-1].finish+mergeGap {
			spans = append(spans, span{from: from, start: start})
		}
		last := &spans[len(spans)-1]
		last.finish, last.tarEnd = max(e.endCell, start+1), e.End
	}
	return spans
}
