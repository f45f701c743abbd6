package inflate

import (
	"encoding/binary"
	"math/bits"
)

// searchLimit bounds the search for a block. Encoders start a new block at
// least every 64 KiB or so. If none is found, the previous job decodes this
// chunk.
const searchLimit = 256 << 10

// guessBlock returns the first bit of in[:size] at which a block seems to start,
// or -1. It overwrites scratch.
//
// Two patterns are unlikely to occur by chance: a valid header of a dynamic
// block, and the length of a stored block followed by its complement. A stored
// block has up to seven bits of padding before its length, so its exact start
// is unknown, and the guess is its end instead. That also covers the empty
// stored blocks that threaded encoders leave.
func guessBlock(in []byte, size int, scratch *codes) int {
	// A word is tested at 48 positions at once, and each needs 13 bits.
	const stride = 6
	for at := 0; at < min(size, searchLimit); at += stride {
		w := binary.LittleEndian.Uint64(in[at:])
		candidates := ^w & ^(w >> 1) & (w >> 2) & // not final, dynamic
			^(w >> 4 & (w >> 5) & (w >> 6) & (w >> 7)) & // at most 286 literals and lengths
			^(w >> 9 & (w >> 10) & (w >> 11) & (w >> 12)) & // at most 30 distances
			(1<<(8*stride) - 1)
		for ; candidates != 0; candidates &= candidates - 1 {
			bit := 8*at + bits.TrailingZeros64(candidates)
			if hasCompletePrecode(in, bit) && bit < 8*size && isDynamicHeader(in, bit, scratch) {
				return bit
			}
		}
		for i := at; i < at+stride; i++ {
			if !isStoredLength(in[i:]) {
				continue
			}
			end := i + 4 + int(binary.LittleEndian.Uint16(in[i:]))
			if end < size && (in[end]&7 == 0 && isStoredLength(in[end+1:]) || isDynamicHeader(in, 8*end, scratch)) {
				return 8 * end
			}
		}
	}
	return -1
}

func isStoredLength(in []byte) bool {
	v := binary.LittleEndian.Uint32(in)
	return uint16(v^v>>16) == 0xffff
}

func isDynamicHeader(in []byte, bit int, scratch *codes) bool {
	if peek(in, bit)&7 != 0b100 {
		return false
	}
	_, ok := scratch.readDynamic(in, bit+3)
	return ok
}

// hasCompletePrecode is a cheap test that rejects all but one in several
// hundred candidates: the code lengths at the start of the header must fill the
// code space exactly.
func hasCompletePrecode(in []byte, bit int) bool {
	n := peek(in, bit+13)&15 + 4
	v := peek(in, bit+17) & (1<<(3*n&63) - 1)
	return codeSpace[v&0xfff]+codeSpace[v>>12&0xfff]+codeSpace[v>>24&0xfff]+
		codeSpace[v>>36&0xfff]+codeSpace[v>>48&0xfff] == 1<<precodeBits
}

// codeSpace gives the space, in 128ths, that four 3-bit code lengths take. It
// never changes.
var codeSpace = func() (space [1 << 12]uint16) {
	for four := range space {
		for rest := four; rest != 0; rest >>= 3 {
			if n := rest & 7; n != 0 {
				space[four] += 1 << (precodeBits - n)
			}
		}
	}
	return space
}()
