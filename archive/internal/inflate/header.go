package inflate

import (
	"encoding/binary"
	"slices"
)

// peek returns at least 57 bits of in, from the given bit on.
func peek(in []byte, bit int) uint64 {
	return binary.LittleEndian.Uint64(in[bit>>3:]) >> (bit & 7)
}

// useFixed installs the codes of RFC 1951, section 3.2.6.
func (c *codes) useFixed() {
	run := func(length uint8, n int) []uint8 { return slices.Repeat([]uint8{length}, n) }
	c.litlen.build(slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8)), litlenAlphabet)
	c.dist.build(run(5, distSymbols), distAlphabet)
}

// readDynamic installs the codes that a dynamic block describes from the given
// bit on (RFC 1951, section 3.2.7). It returns the bit after them, and whether
// they were valid.
//
// readDynamic reads at most 14 + 19*3 + 316*7 + 7 bits, under 300 bytes, and
// relies on a chunk's overhang for them.
func (c *codes) readDynamic(in []byte, bit int) (int, bool) {
	counts := peek(in, bit)
	nLitlen, nDist, nPrecode := int(counts&31)+257, int(counts>>5&31)+1, int(counts>>10&15)+4
	bit += 14
	if nLitlen > 286 || nDist > 30 {
		return bit, false
	}

	order := [precodeSymbols]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	var precodeLengths [precodeSymbols]uint8
	triples := peek(in, bit)
	for i, symbol := range order[:nPrecode] {
		precodeLengths[symbol] = uint8(triples >> (3 * i) & 7)
	}
	bit += 3 * nPrecode
	precode := &c.dist // borrowed as scratch space until the lengths have been read
	if !precode.build(precodeLengths[:], precodeAlphabet) {
		return bit, false
	}

	var all [litlenSymbols + distSymbols]uint8
	lengths := all[:nLitlen+nDist]
	bit, ok := readLengths(lengths, precode, in, bit)
	return bit, ok && lengths[endOfBlock] != 0 &&
		c.litlen.build(lengths[:nLitlen], litlenAlphabet) &&
		c.dist.build(lengths[nLitlen:], distAlphabet)
}

// readLengths decodes run-length coded code lengths into the zeroed lengths.
func readLengths(lengths []uint8, precode *table, in []byte, bit int) (int, bool) {
	i := 0
	for i < len(lengths) {
		next := peek(in, bit)
		e := precode[next&(1<<precodeBits-1)]
		bit += int(e & 63)
		extra := int(next >> (e & 63) & 127)
		switch symbol := e >> 16; {
		case e&isSpecial != 0:
			return bit, false
		case symbol < 16:
			lengths[i] = uint8(symbol)
			i++
		case symbol == 16:
			end := i + 3 + extra&3
			bit += 2
			if i == 0 || end > len(lengths) {
				return bit, false
			}
			for ; i < end; i++ {
				lengths[i] = lengths[i-1]
			}
		case symbol == 17:
			i += 3 + extra&7
			bit += 3
		default:
			i += 11 + extra
			bit += 7
		}
	}
	return bit, i == len(lengths)
}
