package archive

import (
	"context"

	"github.com/rocm-prune/rocm-prune/archive/internal/codec"
	"github.com/rocm-prune/rocm-prune/archive/internal/deflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// A tarPacker copies entries into a tar, compressed or not.
type tarPacker struct {
	target  *target
	encoder codec.Encoder
	splicer *deflate.Splicer    // nil unless the encoder splices
	plain   *tarstream.Gatherer // the encoder of a plain tar; otherwise nil
	writer  *tarstream.Writer

	copyOf  *pass // the pass that the latest entry came from
	isMixed bool  // some entries came from another pass, or were renamed
}

func newTarPacker(ctx context.Context, t *target, format Format, opts WriteOptions) (*tarPacker, error) {
	p := &tarPacker{target: t}
	p.writer = tarstream.NewWriter(p.write)
	if format == FormatTar {
		p.plain = tarstream.NewGatherer(t)
		p.encoder = p.plain
		return p, nil
	}
	var err error
	p.encoder, p.splicer, err = codec.NewEncoder(ctx, t, codec.Format(format), opts.Level, opts.Threads)
	return p, err
}

func (p *tarPacker) write(data []byte, offset int64) error {
	if err := p.encoder.Write(data, offset); err != nil {
		return err
	}
	return p.target.mayGrow(0)
}

func (p *tarPacker) put(e *Entry) error {
	p.isMixed = p.isMixed || !e.raw.IsVerbatim() || p.copyOf != nil && p.copyOf != e.from
	p.copyOf = e.from
	if p.plain != nil {
		p.plain.Begin(e.raw)
	}
	if p.splicer != nil && e.from != nil {
		if err := p.splicer.SetSource(e.from.sourceBlocks(e.body)); err != nil {
			return err
		}
	}
	return p.writer.Put(e.raw, e.body)
}

// trailer returns the length of the end marker. An unmodified copy of a whole
// input gets the same length as the input had.
func (p *tarPacker) trailer() int64 {
	if from := p.copyOf; from != nil && !p.isMixed && from.trailer > 0 && from.entriesEnd == p.writer.Size() {
		return from.trailer
	}
	return p.writer.Trailer()
}

func (p *tarPacker) endingSize() (int64, error) {
	if p.plain != nil { // a flush would end between two entries
		return p.writer.Size() + p.trailer() - p.target.size.Load(), nil
	}
	if err := p.encoder.Flush(); err != nil {
		return 0, err
	}
	// An upper bound on the compressed end marker plus the format's trailer.
	return 256 + p.trailer()/100 + p.target.size.Load()/10_000, nil
}

func (p *tarPacker) end() error {
	if err := p.writer.End(p.trailer()); err != nil {
		return err
	}
	return p.encoder.Close()
}

func (p *tarPacker) stop(abort bool) {
	if abort {
		// Errors are ignored, since the caller reports the first failure. The
		// compressed stream gets no trailer, because some readers would take that
		// for success.
		_, _ = p.writer.Break(), p.encoder.Flush()
	}
	p.encoder.Stop()
}
