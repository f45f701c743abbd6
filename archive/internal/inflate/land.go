package inflate

import (
	"bytes"
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// A Landing is a place in the middle of a stream from which decoding can
// continue, although nothing before it has been read.
type Landing struct {
	// Block is the bit at which a block seemed to start. The Landing is valid
	// only if that guess is right.
	Block int64

	// Output is what was decoded from Block on. Its last WindowSize bytes are
	// exact. In the earlier bytes, a zero stands for each byte that was copied
	// from the unknown window.
	Output []byte

	decoder decoder
}

// Land guesses the start of a block in input, which lies at offset in the file.
// It decodes until the output no longer depends on the unknown window. It
// returns nil if it finds no block, or if input ends first.
func (f *Inflater) Land(input []byte, offset int64) *Landing {
	const step, maxOutput = 4 << 10, 1 << 20
	ch := &chunk{offset: offset, buffer: f.input.Get()}
	defer ch.buffer.Release()
	ch.read(bytes.NewReader(input), nil)
	out := f.output.Get()
	defer out.Release()
	short := &piece.Buffer{Bytes: out.Bytes[:2*(WindowSize+step)+outSlack]}

	l := new(Landing)
	d := &l.decoder
	bit := guessBlock(ch.data, ch.size, &d.codes)
	if bit < 0 {
		return nil
	}
	l.Block = 8*offset + int64(bit)
	for d.start(l.Block, markers[:], 1); d.window.hasMarkers(); {
		s := d.decode(ch, short, noGuess)
		if s.err != nil || s.trailer != nil || len(l.Output) > maxOutput || d.bit>>3 >= offset+int64(ch.size) {
			return nil
		}
		narrow(s.Data, s.Data, f.plain)
		l.Output = append(l.Output, s.Data[:len(s.Data)/2]...)
	}
	d.window.resolve(f.plain)
	return l
}

// Bit returns the position in the file after Output.
func (l *Landing) Bit() int64 { return l.decoder.bit }

// Resume starts to decode the data after a Landing's Output. The first piece
// gets the given offset. src holds the file from byte l.Bit()/8 on.
func (f *Inflater) Resume(ctx context.Context, src io.Reader, l *Landing, offset int64) *Reader {
	first := f.decoders.Get().(*decoder)
	*first = l.decoder
	first.window.set(l.decoder.window.data, 0) // point the window at first's own store, not at l's
	return f.open(ctx, src, first, offset)
}
