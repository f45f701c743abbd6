package output

import (
	"cmp"

	"github.com/rocm-prune/rocm-prune/internal/codec"
	"github.com/rocm-prune/rocm-prune/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
)

// A tarOutput copies entries into a tar, compressed or not.
type tarOutput struct {
	target  *target
	encoder codec.Encoder
	tap     piece.Tap
	writer  *tarstream.Writer
	plain   bool
	ended   bool
}

func newTar(t *target, s Spec, format codec.Format) (Output, error) {
	encoder, tap, err := codec.NewEncoder(t, format, s.Level, s.Threads)
	if err != nil {
		t.close()
		return nil, err
	}
	o := &tarOutput{target: t, encoder: encoder, tap: tap, plain: format == codec.Tar}
	o.writer = tarstream.NewWriter(func(data []byte, offset int64) error {
		return cmp.Or(encoder.Write(data, offset), t.fits(0))
	})
	return o, nil
}

func (o *tarOutput) Observe(p *piece.Piece, horizon int64) { o.tap(p, horizon) }

func (o *tarOutput) Put(e *tarstream.Entry, body *tarstream.Body) error { return o.writer.Put(e, body) }

func (o *tarOutput) Commit(end End) (Result, error) {
	trailer := cmp.Or(end.Trailer, o.writer.Trailer())
	if o.target.streams && o.target.limit > 0 {
		// A reader takes the end marker for success, so the size must be settled
		// first. Zeros and a format's ending compress to less than this.
		ending := trailer
		if err := o.encoder.Flush(); err != nil {
			return Result{}, err
		} else if !o.plain {
			ending = 256 + trailer/100 + o.target.size.Load()/10_000
		}
		if err := o.target.fits(ending); err != nil {
			return Result{}, err
		}
	}
	o.ended = true
	if err := o.writer.End(trailer); err != nil {
		return Result{}, err
	}
	if err := o.encoder.Close(); err != nil {
		return Result{}, err
	}
	return o.target.commit()
}

func (o *tarOutput) Close() {
	if !o.ended && o.target.streams {
		// The first failure is the one to report. The compression gets no
		// trailer, which would tell some readers that all is well.
		_, _ = o.writer.Break(), o.encoder.Flush()
	}
	o.encoder.Stop()
	o.target.close()
}
