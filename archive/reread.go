package archive

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// Reread reads the source again, and yields the entries at the given offsets in
// the archive's order. Use it to get the content of a hard link whose file was
// not wanted.
//
// Call Reread after All. It needs a [RangeSource]. From a zip, or with an index,
// whether given or just made, it fetches only those entries. It fails if the
// source has changed since All.
func (r *Reader) Reread(offsets []int64) iter.Seq2[*Entry, error] {
	offsets = slices.Compact(slices.Sorted(slices.Values(offsets)))
	return r.read(func() ([]passOpener, error) {
		passes := []passOpener{func() (*pass, error) { return r.reopen(offsets) }}
		if r.tar == nil {
			return passes, nil
		}
		total := r.RereadSize(offsets)
		r.watch.expect(func() int64 { return total })
		if inTar := r.tar.offsetsInTar(offsets); len(inTar) > 0 {
			passes = append(passes, r.tar.translated(func() (*pass, error) { return r.tar.inner.reopen(inTar) }))
		}
		return passes, nil
	})
}

// reopen starts the pass of Reread. For a Union, that is the pass over its members.
func (r *Reader) reopen(offsets []int64) (*pass, error) {
	_, canReread := r.source.(RangeSource)
	switch {
	case r.zips != nil:
		return r.openMembers(r.membersAt(offsets))
	case r.opts.Index != nil:
		return r.openIndexed(r.selectEntries(cmp.Or(r.summary.Index, r.opts.Index).index, offsets))
	case r.source == nil:
		return r.openListed(wantOffsets(offsets)), nil
	case !canReread:
		return nil, fault.Usage("%s cannot be read again", r.source.Name())
	case r.opts.Seek:
		return r.rereadAfterSeeking(offsets)
	case r.summary.Index != nil:
		return r.openIndexed(selection{index: r.summary.Index.index, fetched: offsets})
	}
	return r.openAgain(offsets)
}

// RereadSize returns how many bytes Reread will fetch for some entries. Call it after All, or if
// [Summary].IsListed is set.
func (r *Reader) RereadSize(offsets []int64) int64 {
	offsets = slices.Compact(slices.Sorted(slices.Values(offsets)))
	switch index := cmp.Or(r.summary.Index, r.opts.Index); {
	case r.zips != nil:
		fetch, _ := r.zips.planFetch(r.membersAt(offsets)) // Reread reports any error
		if r.tar != nil {
			return fetch.size + r.tar.inner.RereadSize(r.tar.offsetsInTar(offsets))
		}
		return fetch.size
	case index != nil:
		return r.selectEntries(index.index, offsets).size()
	case len(offsets) == 0 || r.source == nil:
		return 0
	}
	return r.source.Size()
}
