package index

import (
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// A Reader is the [piece.Source] of some entries. It leaves out most of what lies
// between them.
type Reader struct {
	index    *Index
	ctx      context.Context
	in       io.Reader
	inflater *inflate.Inflater
	spans    []span // the first is being read

	span    io.Reader
	decoder *inflate.Reader
	reached int64
}

// Read decodes the entries at the given offsets. in must yield the bytes of the
// ranges that [Index.Ranges] returns for the same offsets.
func (x *Index) Read(ctx context.Context, in io.Reader, offsets []int64, threads int) *Reader {
	return &Reader{index: x, ctx: ctx, in: in, inflater: inflate.New(threads), spans: x.spans(offsets)}
}

// Next implements [piece.Source].
func (r *Reader) Next() (*piece.Piece, error) {
	if r.decoder != nil && r.reached >= r.spans[0].tarEnd {
		r.Close()
		r.spans = r.spans[1:]
		if _, err := io.Copy(io.Discard, r.span); err != nil {
			return nil, err
		}
	}
	if len(r.spans) == 0 {
		return nil, io.EOF
	}
	if r.decoder == nil {
		s := r.spans[0]
		r.span = r.index.readChecked(r.in, s.Range)
		if _, err := io.CopyN(io.Discard, r.span, s.from.bit/8-s.Start); err != nil {
			return nil, err
		}
		r.decoder = r.inflater.Open(r.ctx, r.span, s.from.unpack())
	}
	p, err := r.decoder.Next()
	if err != nil {
		return nil, err
	}
	r.reached = p.End()
	return p, nil
}

// Finish checks the rest of what was fetched, after the last entry that was needed.
func (r *Reader) Finish() error { return piece.Drain(r) }

// Close implements [piece.Source].
func (r *Reader) Close() {
	if r.decoder != nil {
		r.decoder.Close()
		r.decoder = nil
	}
}
