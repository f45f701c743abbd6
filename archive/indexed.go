package archive

import (
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/index"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// chooseFromIndex calls Want for each entry of the index, and records which
// entries to fetch.
func (r *Reader) chooseFromIndex() error {
	x := r.opts.Index.index
	if r.source != nil {
		if err := r.opts.Index.Prove(r.ctx, r.source); err != nil {
			return err
		}
	}
	if x.HasSHA256 && !x.IsPartial {
		if err := r.acceptDigest(x.SHA256[:]); err != nil {
			return err
		}
	}
	var wanted []int64
	for i := range x.Entries {
		isWanted, err := r.opts.Want(listedInfo(&x.Entries[i]))
		if err != nil {
			return err
		}
		if isWanted {
			wanted = append(wanted, x.Entries[i].Offset)
		}
	}
	r.wanted = r.selectEntries(x, wanted)
	r.summary.CanResume, r.summary.ToRead = true, r.wanted.size()
	r.summary.IsListed = !x.IsPartial
	if x.IsPartial {
		rest, _ := x.Rest()
		r.summary.ToRead += rest.End - rest.Start
		r.summary.Resumable = rest.Start
	}
	return nil
}

// listedInfo returns the Info of an index's entry, as Want and Has get it.
func listedInfo(e *index.Entry) Info {
	info := infoOf(&e.Info)
	info.ContentHash = ContentHash(e.Digest)
	return info
}

// A selection is a subset of an index's entries, as sorted offsets.
type selection struct {
	index   *index.Index
	fetched []int64
	omitted []int64 // not fetched, because ReadOptions.Has returned true
}

func (s selection) size() int64 { return sizeOf(s.index.Ranges(s.fetched)) }

func (r *Reader) selectEntries(x *index.Index, offsets []int64) selection {
	s := selection{index: x}
	for _, offset := range offsets {
		if e := x.At(offset); e != nil && r.opts.Has != nil && x.HasDigests && r.opts.Has(listedInfo(e)) {
			s.omitted = append(s.omitted, offset)
		} else {
			s.fetched = append(s.fetched, offset)
		}
	}
	return s
}

func sizeOf(ranges []Range) (total int64) {
	for _, r := range ranges {
		total += r.End - r.Start
	}
	return total
}

// An indexedPass yields the entries of a selection, and fetches only their byte
// ranges.
type indexedPass struct {
	*pass
	selection // the entries that are still to come

	current *index.Entry // the fetched entry that was yielded last; may be nil

	// digester checks each entry against its content hash. It is nil if the index
	// has SHA-256 hashes, which already cover every byte.
	digester *index.Digester
}

func (r *Reader) openIndexed(s selection) (*pass, error) {
	x := s.index
	for _, offset := range s.fetched {
		if x.At(offset) == nil {
			return nil, fault.Usage("no entry has the offset %d", offset)
		}
	}
	p := &indexedPass{pass: r.newPass(), selection: s}
	p.entriesEnd, p.trailer = x.EntriesEnd(), x.Trailer
	p.next, p.verify = p.nextListed, func() error { return nil }
	if len(s.fetched) == 0 {
		return p.pass, nil
	}
	if r.source == nil {
		p.close()
		return nil, fault.Usage("the entry %s must be fetched, and there is no source", x.At(s.fetched[0]).Name)
	}
	ranges := x.Ranges(s.fetched)
	total := sizeOf(ranges)
	in := p.use(r, r.source.(RangeSource).checkedRanges(p.ctx, ranges), func() int64 { return total })
	pieces := x.Read(p.ctx, in, s.fetched, r.opts.Threads)
	p.scan(pieces)
	if !x.HasSHA256 {
		p.digester = new(index.Digester)
		p.scanner.Tap(p.digester.Observe)
	}
	p.verify = pieces.Finish
	if r.opts.Index != nil && !r.opts.Index.IsPartial() {
		p.cleanups = append(p.cleanups, func() { r.summary.Resumable += total - p.size() })
	}
	return p.pass, nil
}

func (p *indexedPass) nextListed() (*Entry, error) {
	if err := p.finishLast(); err != nil {
		return nil, err
	}
	switch {
	case len(p.omitted) > 0 && (len(p.fetched) == 0 || p.omitted[0] < p.fetched[0]):
		listed := p.index.At(p.omitted[0])
		p.omitted = p.omitted[1:]
		return omittedEntry(Header{listedInfo(listed), listed.Mode, listed.ModTime}), nil
	case len(p.fetched) == 0:
		return nil, io.EOF
	}
	listed := p.index.At(p.fetched[0])
	raw, body, err := p.scanner.At(listed.Offset)
	// Want judged the entry as the index lists it. Check that the real header
	// agrees, in case the index is wrong.
	if err == io.EOF || err == nil && !p.index.Describes(listed, raw) {
		return nil, mismatchAt(listed)
	}
	if err != nil {
		return nil, err
	}
	if p.digester != nil {
		p.digester.Begin(raw, body)
	}
	p.current = listed
	return wrapEntry(raw, body, p.pass), nil
}

// finishLast checks the entry that was fetched last, and takes it off the selection.
func (p *indexedPass) finishLast() error {
	if p.current == nil {
		return nil
	}
	if p.digester != nil {
		if err := p.scanner.SkipBody(); err != nil {
			return err
		}
		if p.digester.Sum() != p.current.Digest {
			return mismatchAt(p.current)
		}
	}
	p.current, p.fetched = nil, p.fetched[1:]
	return nil
}

func mismatchAt(e *index.Entry) error {
	return fault.Failed("%w, at the entry %s", ErrIndexMismatch, e.Name)
}
