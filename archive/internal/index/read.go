package index

import (
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// ends returns the first cell, and those with gzip's checksum of all the content.
func (x *Index) ends() []span {
	const gzipTrailer = 8
	return []span{{finish: 1}, {start: max(0, x.Size-gzipTrailer) / cellSize, finish: cellsIn(x.Size)}}
}

// Ends returns the ranges by which a file of the right size is recognised.
func (x *Index) Ends() []Range { return x.byteRanges(x.ends()) }

// CheckEnds fails with ErrMismatch unless in has the tarball's bytes of [Index.Ends].
func (x *Index) CheckEnds(in io.Reader) error {
	for _, end := range x.ends() {
		if _, err := io.Copy(io.Discard, x.readCells(in, end)); err != nil {
			return err
		}
	}
	return nil
}

func (x *Index) byteRanges(spans []span) []Range {
	ranges := make([]Range, len(spans))
	for i, s := range spans {
		ranges[i] = x.byteRange(s)
	}
	return ranges
}

// Ranges returns the bytes that hold the entries at the given offsets.
func (x *Index) Ranges(offsets []int64) []Range { return x.byteRanges(x.spans(offsets)) }

// A Reader is the [piece.Source] of some entries. It leaves out most of what lies
// between them.
type Reader struct {
	index    *Index
	ctx      context.Context
	in       io.Reader
	inflater *inflate.Inflater
	spans    []span // the first is being read

	cells   *cellReader
	decoder *inflate.Reader
	reached int64
}

// Read decodes the entries at the given offsets from in, which must yield what
// [Index.Ranges] names for them.
func (x *Index) Read(ctx context.Context, in io.Reader, offsets []int64, threads int) *Reader {
	return &Reader{index: x, ctx: ctx, in: in, inflater: inflate.New(threads), spans: x.spans(offsets)}
}

// Next implements [piece.Source].
func (r *Reader) Next() (*piece.Piece, error) {
	if r.decoder != nil && r.reached >= r.spans[0].tarEnd {
		r.Close()
		r.spans = r.spans[1:]
		if _, err := io.Copy(io.Discard, r.cells); err != nil {
			return nil, err
		}
	}
	if len(r.spans) == 0 {
		return nil, io.EOF
	}
	if r.decoder == nil {
		s := r.spans[0]
		r.cells = r.index.readCells(r.in, s)
		if _, err := io.CopyN(io.Discard, r.cells, s.from.bit/8%cellSize); err != nil {
			return nil, err
		}
		from := inflate.Point{Bit: s.from.bit, Offset: s.from.offset}
		if from.Bit > 0 {
			from.Window = unpackWindow(s.from.window)
		}
		r.decoder = r.inflater.Open(r.ctx, r.cells, from)
	}
	p, err := r.decoder.Next()
	if err != nil {
		return nil, err
	}
	r.reached = p.End()
	return p, nil
}

// Finish checks the rest of what was fetched, after the last entry that was needed.
func (r *Reader) Finish() error {
	for {
		if _, err := r.Next(); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Close implements [piece.Source].
func (r *Reader) Close() {
	if r.decoder != nil {
		r.decoder.Close()
		r.decoder = nil
	}
}
