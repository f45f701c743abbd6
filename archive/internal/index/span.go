package index

import (
	"cmp"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// A Range is some bytes of the tarball.
type Range = fetch.Range

// A span is a range that is decoded from a single restart point.
type span struct {
	Range
	from   point
	tarEnd int64
}

// mergeGap is the largest gap between two ranges that is fetched anyway, to
// save a request.
const mergeGap = 64 << 10

// spans returns what must be decoded for the entries at the given offsets, which
// must be in order.
func (x *Index) spans(offsets []int64) []span {
	var spans []span
	for _, offset := range offsets {
		after, _ := slices.BinarySearchFunc(x.points, offset+1, func(p point, offset int64) int { return cmp.Compare(p.offset, offset) })
		var from point // the zero point is the start of the file
		if after > 0 {
			from = x.points[after-1]
		}
		e := x.At(offset)
		needed := x.checkable(Range{Start: from.bit / 8, End: max(e.end, from.bit/8+1)})
		if len(spans) == 0 || needed.Start > spans[len(spans)-1].End+mergeGap {
			spans = append(spans, span{Range: needed, from: from})
		}
		last := &spans[len(spans)-1]
		last.End, last.tarEnd = needed.End, e.End
	}
	return spans
}

// Ranges returns the bytes that hold the entries at the given offsets.
func (x *Index) Ranges(offsets []int64) []Range {
	var ranges []Range
	for _, s := range x.spans(offsets) {
		ranges = append(ranges, s.Range)
	}
	return ranges
}

// Rest returns the range that must be fetched to continue after a partial
// index, and the point in that range where decoding starts.
func (x *Index) Rest() (Range, inflate.Point) {
	last := x.points[len(x.points)-1]
	from := last.unpack()
	from.Before = &x.checksum
	return x.checkable(Range{Start: last.bit / 8, End: x.Size}), from
}

func (p point) unpack() inflate.Point {
	if p.bit == 0 {
		return inflate.Point{}
	}
	return inflate.Point{Bit: p.bit, Offset: p.offset, Window: unpackWindow(p.window)}
}
