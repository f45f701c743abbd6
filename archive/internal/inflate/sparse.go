package inflate

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// Sparse returns p's window with zeros in place of the bytes that no later
// match refers to, so that it can be stored in a fraction of the space. source
// holds the file from byte p.Bit/8 on. If source is too short to tell, the
// whole window is returned.
//
// Sparse decodes one window's length of output with markers in place of the
// window. The markers that appear in the output are the bytes that are used.
func (f *Inflater) Sparse(p Point, source []byte) []byte {
	ch := &chunk{offset: p.Bit >> 3, buffer: f.input.Get()}
	defer ch.buffer.Release()
	ch.read(bytes.NewReader(source), nil)

	d := f.decoders.Get().(*decoder)
	defer f.decoders.Put(d)
	d.start(p.Bit, markers[:], 1)
	out := f.output.Get()
	defer out.Release()
	// Shorten the buffer to the window, an equal amount of output, and the slack.
	short := &piece.Buffer{Bytes: out.Bytes[:4*WindowSize+outSlack]}
	s := d.decode(ch, short, noGuess)
	if len(s.Data) < 2*WindowSize && s.trailer == nil {
		return p.Window
	}

	sparse := make([]byte, len(p.Window))
	for four := range slices.Chunk(s.Data, 8) {
		if len(four) == 8 && binary.LittleEndian.Uint64(four)&markerBits == 0 {
			continue
		}
		for ; len(four) > 0; four = four[2:] {
			if i := int(binary.LittleEndian.Uint16(four)) - (1<<16 - len(sparse)); i >= 0 {
				sparse[i] = p.Window[i]
			}
		}
	}
	return sparse
}
