package zipfile

import (
	"cmp"
	"slices"
)

// The unwanted bytes between two members are fetched too if that saves a request. The smallest
// gaps are closed first.
const (
	// A gap of freeGap bytes costs no more than the headers of a request and its reply.
	freeGap = 512

	// Gaps of up to maxGap bytes are closed while they add at most 1/wasteShare to the bytes.
	maxGap     = 64 << 10
	wasteShare = 64

	// With more than manyRanges, the waits for replies would cost more than such gaps, whatever
	// their share.
	manyRanges = 256
)

// Ranges returns what to fetch for some members of one zip, which must be in the zip's order.
// positions tells where each member starts in the bytes of those ranges.
func Ranges(members []*Member) (ranges []Range, positions []int64) {
	joinsPrevious := closeGaps(members)
	positions = make([]int64, len(members))
	var before int64 // the size of all ranges but the last
	for i, m := range members {
		if !joinsPrevious[i] {
			if len(ranges) > 0 {
				before += sizeOf(ranges[len(ranges)-1])
			}
			ranges = append(ranges, m.Extent)
		}
		last := &ranges[len(ranges)-1]
		last.End = m.Extent.End
		positions[i] = before + m.Extent.Start - last.Start
	}
	return ranges, positions
}

// closeGaps reports for each member whether it shares a range with the member before it.
func closeGaps(members []*Member) []bool {
	type gap struct {
		before int // the index of the member after the gap
		size   int64
	}
	gaps := make([]gap, 0, len(members))
	var wanted int64
	for i, m := range members {
		wanted += sizeOf(m.Extent)
		if i > 0 {
			gaps = append(gaps, gap{i, m.Extent.Start - members[i-1].Extent.End})
		}
	}
	slices.SortStableFunc(gaps, func(a, b gap) int { return cmp.Compare(a.size, b.size) })

	joinsPrevious := make([]bool, len(members))
	var wasted int64
	for closed, g := range gaps {
		wasted += g.size
		isWorthIt := g.size <= freeGap || wasted <= wanted/wasteShare || len(members)-closed > manyRanges
		if g.size > maxGap || !isWorthIt {
			break
		}
		joinsPrevious[g.before] = true
	}
	return joinsPrevious
}

func sizeOf(r Range) int64 { return r.End - r.Start }
