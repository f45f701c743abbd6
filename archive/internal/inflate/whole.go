package inflate

// The room that [Inflater.DecodeWhole] needs after its input and after its output.
const (
	InputSlack  = overhang
	OutputSlack = outSlack + 1
)

// DecodeWhole decodes a bare deflate stream that is all in memory, on the calling goroutine. It
// reports whether the stream takes exactly in, and gives exactly as many bytes as out has.
// finalBit is where the final block starts, and endBit where it ends.
//
// The capacity of in must exceed its length by InputSlack, and that of out by OutputSlack. The
// bytes after out may be overwritten.
func (f *Inflater) DecodeWhole(out, in []byte) (finalBit, endBit int, ok bool) {
	d := f.decoders.Get().(*decoder)
	defer f.decoders.Put(d)
	// Both stops lie one byte further, so that a block can still end when either side is used up.
	c := cursor{
		in: in[:len(in)+InputSlack], inStop: len(in) + 1,
		out: out[:len(out)+OutputSlack], outStop: len(out) + 1,
	}
	d.phase = atBlock
	for isFinal := false; !isFinal || d.phase != atBlock; {
		if d.phase == atBlock {
			finalBit, isFinal = c.bit, peek(c.in, c.bit)&1 != 0
		}
		if problem := d.step(&c, nil); problem != "" || c.bit > 8*len(in) || c.at > len(out) {
			return 0, 0, false
		}
		d.final = false // or else the decoder would skip to the next byte, to read gzip's trailer
	}
	return finalBit, c.bit, c.at == len(out) && (c.bit+7)/8 == len(in)
}
