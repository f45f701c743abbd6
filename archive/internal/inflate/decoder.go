package inflate

import (
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A phase is what the decoder expects next.
type phase int

const (
	atMember phase = iota
	inMemberHeader
	atBlock
	inStored
	inHuffman
	atTrailer
	afterMember
	inPadding
)

// A decoder turns chunks into segments. It can pause between any two symbols.
type decoder struct {
	bit    int64 // next bit of the file
	phase  phase
	window window

	final      bool // the current block ends its member
	storedLeft int
	codes      codes
	fixed      bool // codes holds the fixed codes
	header     memberHeader
}

// A segment is a decoded piece that a job sends to the Reader.
type segment struct {
	piece.Piece
	chunk   *chunk          // the chunk that it was decoded from
	wide    uint            // 1 while Data is wide symbols
	trailer *piece.Checksum // set if a member ends with the segment
	err     error           // what comes after the segment; io.EOF at a clean end
}

// start points d at a block header.
func (d *decoder) start(bit int64, window []byte, wide uint) {
	d.bit, d.phase = bit, atBlock
	d.window.set(window, wide)
}

// canYield reports whether a job that guessed the given bit may take over from
// d. That job's markers assume a full window, so d must not be near the start
// of a gzip member.
func (d *decoder) canYield(guess int64) bool {
	return d.bit == guess && d.phase == atBlock && len(d.window.data) == WindowSize<<d.window.wide
}

// decode fills buf from ch. It stops when buf is full, at the end of the chunk
// or of a member, or on arriving at a block that starts at the bit pause.
//
// The buffer starts with a copy of the window, so that every match can be
// copied from within the buffer.
func (d *decoder) decode(ch *chunk, buf *piece.Buffer, pause int64) *segment {
	c := cursor{
		in: ch.data, bit: int(d.bit - 8*ch.offset), inStop: ch.size,
		out: buf.Bytes, outStop: len(buf.Bytes) - outSlack, wide: d.window.wide,
	}
	begin := WindowSize << c.wide
	c.at, c.floor = begin, begin-len(d.window.data)
	copy(c.out[c.floor:], d.window.data)

	s := &segment{chunk: ch, wide: c.wide}
	s.Buffer, s.Origin.Buffer, s.Origin.From = buf, ch.buffer, d.bit
	sound := c.at // output up to here came from whole blocks
	for s.err == nil && s.trailer == nil && c.bit>>3 < c.inStop && c.at < c.outStop {
		if d.phase == atBlock {
			s.Origin.Blocks = append(s.Origin.Blocks,
				piece.Block{At: (c.at - begin) >> c.wide, Bit: d.bit, Final: peek(c.in, c.bit)&1 != 0})
		}
		problem := d.step(&c, s)
		d.bit = 8*ch.offset + int64(c.bit)
		switch {
		case c.bit > 8*ch.filled: // the decoder has read into the zero overhang, past the end of the file
			s.err = ch.cutError()
		case problem != "":
			s.err = fault.Damaged("the input has damaged gzip data near byte %d: %s", d.bit/8, problem)
		case d.phase != inHuffman && d.phase != inStored:
			sound = c.at
		}
		if d.bit == pause && d.phase == atBlock {
			break
		}
	}
	if s.err == nil && ch.end != nil && c.bit>>3 >= ch.size {
		s.err = ch.cutError()
		if d.phase == afterMember || d.phase == inPadding {
			s.err = ch.end
		}
	}
	if s.err != nil {
		c.at = sound
	}

	d.window.set(c.out[c.floor:c.at], c.wide)
	s.Data = c.out[begin:c.at]
	s.Origin.To = d.bit
	s.Origin.Bytes = ch.data[s.Origin.From>>3-ch.offset : (c.bit+7)>>3]
	return s
}

// cutError returns the error for a stream that continues past the last chunk.
func (ch *chunk) cutError() error {
	if ch.end == nil || ch.end == io.EOF {
		return fault.Cut()
	}
	return ch.end
}

// step works on the current phase, and returns what is wrong with the data.
func (d *decoder) step(c *cursor, s *segment) (problem string) {
	switch d.phase {
	case atBlock:
		return d.readBlockHeader(c)
	case inStored:
		d.copyStored(c)
	case inHuffman:
		switch decodeSymbols(c, &d.codes) {
		case stopAtBlockEnd:
			d.endBlock(c)
		case stopAtBadCode:
			return "invalid code"
		case stopAtBadDistance:
			return "a match reaches before the start"
		case stopAtLimit:
		}
	case atTrailer:
		s.trailer = readTrailer(c)
		c.floor, d.phase = c.at, afterMember
	default:
		return d.readFraming(c)
	}
	return ""
}

func (d *decoder) readBlockHeader(c *cursor) (problem string) {
	header := peek(c.in, c.bit)
	c.bit += 3
	d.final, d.phase = header&1 != 0, inHuffman
	switch header >> 1 & 3 {
	case 0:
		c.alignToByte()
		lengths := peek(c.in, c.bit)
		c.bit += 32
		if uint16(lengths) != ^uint16(lengths>>16) {
			return "invalid length of a stored block"
		}
		d.storedLeft, d.phase = int(uint16(lengths)), inStored
	case 1:
		if !d.fixed {
			d.codes.useFixed()
			d.fixed = true
		}
	case 2:
		var ok bool
		d.fixed = false
		if c.bit, ok = d.codes.readDynamic(c.in, c.bit); !ok {
			return "invalid Huffman code"
		}
	default:
		return "invalid block type"
	}
	return ""
}

func (d *decoder) copyStored(c *cursor) {
	from := c.bit >> 3
	n := min(d.storedLeft, c.inStop-from, (c.outStop-c.at+1)>>c.wide)
	if c.wide == 0 {
		copy(c.out[c.at:], c.in[from:from+n])
	} else {
		for i, b := range c.in[from : from+n] {
			c.out[c.at+2*i], c.out[c.at+2*i+1] = b, 0
		}
	}
	c.bit += 8 * n
	c.at += n << c.wide
	d.storedLeft -= n
	if d.storedLeft == 0 {
		d.endBlock(c)
	}
}

func (d *decoder) endBlock(c *cursor) {
	d.phase = atBlock
	if d.final {
		c.alignToByte()
		d.phase = atTrailer
	}
}

func (c *cursor) alignToByte() { c.bit = (c.bit + 7) &^ 7 }
