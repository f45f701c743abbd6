package archive

import (
	"encoding/hex"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/index"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// MaxIndexSize is the limit on the bytes of a stored index.
const MaxIndexSize = index.MaxSize

// An Index lists the entries of one gzip tarball, where decoding can start for
// each, and hashes that prove any range of it. Get one from [Summary] or [ParseIndex].
type Index struct{ index *index.Index }

// ParseIndex reads what [Index.MarshalBinary] wrote, in this or an earlier release.
func ParseIndex(data []byte) (*Index, error) {
	x, err := index.Decode(data)
	if err != nil {
		return nil, err
	}
	return &Index{x}, nil
}

// MarshalBinary returns the index as a file.
func (x *Index) MarshalBinary() ([]byte, error) { return x.index.Encode() }

// SHA256 returns the digest of the tarball, in hex.
func (x *Index) SHA256() string { return hex.EncodeToString(x.index.SHA256[:]) }

// chooseFromIndex offers the entries of the index to Want.
func (r *Reader) chooseFromIndex() error {
	x := r.opts.Index.index
	if err := r.checkFit(x); err != nil {
		return err
	}
	if err := r.acceptDigest(x.SHA256[:]); err != nil {
		return err
	}
	for i := range x.Entries {
		wanted, err := r.opts.Want(infoOf(&x.Entries[i].Info))
		if err != nil {
			return err
		}
		if wanted {
			r.wanted = append(r.wanted, x.Entries[i].Offset)
		}
	}
	return nil
}

// checkFit recognises the tarball of an index by its size and its two ends.
func (r *Reader) checkFit(x *index.Index) error {
	source, ok := r.source.(RangeSource)
	if !ok {
		return ErrNoRanges
	}
	probe, err := source.Probe(r.ctx)
	switch {
	case err != nil:
		return err
	case probe.Size >= 0 && probe.Size != x.Size:
		return ErrIndexMismatch
	case !probe.HasRanges || probe.Size < 0:
		return ErrNoRanges
	}
	ranges, _ := rangesOf(x.Ends())
	in := source.Ranges(r.ctx, ranges)
	defer in.Close()
	return x.CheckEnds(in)
}

func rangesOf(indexed []index.Range) (ranges []Range, total int64) {
	for _, r := range indexed {
		ranges, total = append(ranges, Range(r)), total+r.End-r.Start
	}
	return ranges, total
}

// openIndexed starts a pass that fetches only the entries at the sorted offsets.
func (r *Reader) openIndexed(offsets []int64) (*pass, error) {
	x := r.opts.Index.index
	for _, offset := range offsets {
		if x.At(offset) == nil {
			return nil, fault.Usage("no entry has the offset %d", offset)
		}
	}
	p := r.newPass()
	ranges, total := rangesOf(x.Ranges(offsets))
	in := p.use(r, r.source.(RangeSource).Ranges(p.ctx, ranges), func() int64 { return total })
	pieces := x.Read(p.ctx, in, offsets, r.opts.Threads)
	p.scan(pieces)
	p.entriesEnd, p.trailer = x.EntriesEnd(), x.Trailer
	p.next = func() (*tarstream.Entry, *tarstream.Body, error) {
		if len(offsets) == 0 {
			return nil, nil, io.EOF
		}
		listed := x.At(offsets[0])
		offsets = offsets[1:]
		raw, body, err := p.scanner.At(listed.Offset)
		// Want has judged what the index lists, which a faulty index could get wrong.
		if err == io.EOF || err == nil && raw.Info != listed.Info {
			return nil, nil, fault.Failed("%w, at the entry %s", ErrIndexMismatch, listed.Name)
		}
		return raw, body, err
	}
	p.verify = pieces.Finish
	return p, nil
}
