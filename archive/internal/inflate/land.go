package inflate

import (
	"bytes"
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// A Landing is a place in the middle of a stream from which decoding can go on,
// although nothing before it has been read.
type Landing struct {
	// Block is the bit at which a block seemed to start. All rests on that guess.
	Block int64

	// Output is what was decoded from there. Its last WindowSize bytes are exact.
	// Before those, a zero stands for each byte that was copied from the unknown.
	Output []byte

	decoder decoder
}

// Land guesses a block in input, which lies at an offset in the file, and decodes until
// the unknown window is out of reach. It returns nil if input is too short for that.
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

// Resume starts to decode what follows a Landing's Output, and gives that an offset.
// src holds the file from byte l.Bit()/8 on.
func (f *Inflater) Resume(ctx context.Context, src io.Reader, l *Landing, offset int64) *Reader {
	first := f.decoders.Get().(*decoder)
	*first = l.decoder
	first.window.set(l.decoder.window.data, 0) // in its own store
	return f.open(ctx, src, first, offset)
}
