package inflate

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// The optional fields of a member's header (RFC 1952, section 2.3.1).
const (
	hasHeaderCRC = 1 << 1
	hasExtra     = 1 << 2
	hasName      = 1 << 3
	hasComment   = 1 << 4
	reservedBits = 0xe0
)

// A memberHeader tracks the optional fields, which may span chunks.
type memberHeader struct {
	fields byte // flags of the fields still to come
	skip   int  // bytes left of the extra field
	crc    uint32
}

// readTrailer reads a gzip member's trailer: the CRC and length of its content.
func readTrailer(c *cursor) *piece.Checksum {
	in := c.in[c.bit>>3:]
	c.bit += 64
	return &piece.Checksum{CRC: binary.LittleEndian.Uint32(in), Size: binary.LittleEndian.Uint32(in[4:])}
}

// readFraming reads the next part of a gzip member's header, or of the padding
// after the last member.
func (d *decoder) readFraming(c *cursor) (problem string) {
	in, own := c.in[c.bit>>3:], c.in[c.bit>>3:c.inStop]
	switch {
	case d.phase == inMemberHeader:
		n, ok := d.header.readField(in, own)
		c.bit += 8 * n
		if !ok {
			return "wrong header checksum"
		}
		if d.header.fields == 0 && d.header.skip == 0 {
			d.phase = atBlock
		}
	case d.phase == inPadding, d.phase == afterMember && in[0] == 0:
		// Tapes and some servers pad a file with zeros, and gzip accepts that.
		rest := bytes.TrimLeft(own, "\x00")
		c.bit += 8 * (len(own) - len(rest))
		d.phase = inPadding
		if len(rest) > 0 {
			return "data after the end"
		}
	case in[0] != 0x1f:
		return "not the start of a gzip member"
	default:
		const fixedSize = 10
		c.bit += 8 * fixedSize
		if in[1] != 0x8b || in[2] != 8 || in[3]&reservedBits != 0 {
			return "invalid member header"
		}
		d.header = memberHeader{fields: in[3] &^ 1, crc: crc32.ChecksumIEEE(in[:fixedSize])}
		d.phase = inMemberHeader
	}
	return ""
}

// readField continues reading the header's optional fields, and returns how
// many bytes it consumed. own is the part of in before the overhang. Only a
// fixed-size field may extend into the overhang.
func (h *memberHeader) readField(in, own []byte) (n int, ok bool) {
	switch {
	case h.skip > 0:
		n = min(h.skip, len(own))
		h.skip -= n
	case h.fields&hasExtra != 0:
		n, h.skip = 2, int(binary.LittleEndian.Uint16(in))
		h.fields &^= hasExtra
	case h.fields&(hasName|hasComment) != 0:
		n = len(own)
		if end := bytes.IndexByte(own, 0); end >= 0 {
			n = end + 1
			if h.fields&hasName != 0 {
				h.fields &^= hasName
			} else {
				h.fields &^= hasComment
			}
		}
	case h.fields&hasHeaderCRC != 0:
		h.fields = 0
		return 2, binary.LittleEndian.Uint16(in) == uint16(h.crc)
	}
	h.crc = crc32.Update(h.crc, crc32.IEEETable, in[:n])
	return n, true
}
