package archive

import (
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/index"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// chooseFromIndex offers the entries of the index to Want.
func (r *Reader) chooseFromIndex() error {
	x := r.opts.Index.index
	isProved, err := r.checkFit(x)
	if err != nil {
		return err
	}
	if x.HasSHA256 && !x.IsPartial {
		if err := r.acceptDigest(x.SHA256[:]); err != nil {
			return err
		}
	}
	for i := range x.Entries {
		info := infoOf(&x.Entries[i].Info)
		if isProved {
			info.ContentHash = ContentHash(x.Entries[i].Digest)
		}
		wanted, err := r.opts.Want(info)
		if err != nil {
			return err
		}
		if wanted {
			r.wanted = append(r.wanted, info.Offset)
		}
	}
	_, r.summary.ToRead = rangesOf(x.Ranges(r.wanted))
	if x.IsPartial {
		rest, _ := x.Rest()
		r.summary.ToRead += rest.End - rest.Start
		r.summary.Resumable = rest.Start
	}
	return nil
}

// checkFit recognises the tarball of an index. It reports whether the index can be trusted
// even for the entries that are not read.
func (r *Reader) checkFit(x *index.Index) (isProved bool, err error) {
	source, ok := r.source.(RangeSource)
	if !ok {
		return false, ErrNoRanges
	}
	probe, err := source.Probe(r.ctx)
	switch {
	case err != nil:
		return false, err
	case probe.Size >= 0 && probe.Size != x.Size:
		return false, ErrIndexMismatch
	case !probe.HasRanges || probe.Size < 0:
		return false, ErrNoRanges
	}
	ranges, _ := rangesOf(x.Landmarks())
	in := source.Ranges(r.ctx, ranges)
	defer in.Close()
	if err := x.CheckLandmarks(in); err != nil {
		return false, err
	}
	return x.CheckVersion(versionOf(source))
}

// versionOf returns the ETag or date of one of this package's sources, or "".
func versionOf(source Source) string {
	switch s := source.(type) {
	case *remote:
		return s.Version()
	case *file:
		return s.info.ModTime().UTC().String()
	}
	return ""
}

func rangesOf(indexed []index.Range) (ranges []Range, total int64) {
	for _, r := range indexed {
		ranges, total = append(ranges, Range(r)), total+r.End-r.Start
	}
	return ranges, total
}

// An indexedPass fetches only some entries.
type indexedPass struct {
	*pass
	index   *index.Index
	offsets []int64 // of those still to come

	// Without a SHA-256 that proves each byte, each entry is proved by its digest.
	digester *index.Digester
	unproved *index.Entry
}

// openIndexed starts a pass for the entries at the sorted offsets.
func (r *Reader) openIndexed(x *index.Index, offsets []int64) (*pass, error) {
	for _, offset := range offsets {
		if x.At(offset) == nil {
			return nil, fault.Usage("no entry has the offset %d", offset)
		}
	}
	p := &indexedPass{pass: r.newPass(), index: x, offsets: offsets}
	ranges, total := rangesOf(x.Ranges(offsets))
	in := p.use(r, r.source.(RangeSource).Ranges(p.ctx, ranges), func() int64 { return total })
	pieces := x.Read(p.ctx, in, offsets, r.opts.Threads)
	p.scan(pieces)
	if !x.HasSHA256 {
		p.digester = new(index.Digester)
		p.scanner.Tap(p.digester.Observe)
	}
	p.entriesEnd, p.trailer = x.EntriesEnd(), x.Trailer
	p.next, p.verify = p.nextListed, pieces.Finish
	return p.pass, nil
}

func (p *indexedPass) nextListed() (*tarstream.Entry, *tarstream.Body, error) {
	if err := p.proveLast(); err != nil {
		return nil, nil, err
	}
	if len(p.offsets) == 0 {
		return nil, nil, io.EOF
	}
	listed := p.index.At(p.offsets[0])
	p.offsets = p.offsets[1:]
	raw, body, err := p.scanner.At(listed.Offset)
	// Want has judged what the index lists, which a faulty index could get wrong.
	if err == io.EOF || err == nil && !p.index.Describes(listed, raw) {
		return nil, nil, mismatchAt(listed)
	}
	if err == nil && p.digester != nil {
		p.digester.Begin(raw, body)
		p.unproved = listed
	}
	return raw, body, err
}

func (p *indexedPass) proveLast() error {
	if p.unproved == nil {
		return nil
	}
	if err := p.scanner.SkipBody(); err != nil {
		return err
	}
	if p.digester.Sum() != p.unproved.Digest {
		return mismatchAt(p.unproved)
	}
	return nil
}

func mismatchAt(e *index.Entry) error {
	return fault.Failed("%w, at the entry %s", ErrIndexMismatch, e.Name)
}
