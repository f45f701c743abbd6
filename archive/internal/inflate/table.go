package inflate

import "math/bits"

// An entry is all that the symbol loop needs to know about one code:
//
//	bits  0-5   bits to consume: the code and its extra bits
//	bit   6     special: see bits 14 and 15; with neither set, no such code
//	bit   7     literal
//	bits  8-13  length of the code alone, so where its extra bits start
//	bit   14    subtable: bits 8-13 are its index width, the value is its offset
//	bit   15    end of block
//	bits 16-31  value: the literal, or the base of a length or distance
//
// Both counts are six bits wide because that is what a 64-bit shift reads of
// its operand: the loop shifts by an entry without masking it.
type entry = uint32

const (
	isSpecial  = 1 << 6
	isLiteral  = 1 << 7
	isSubtable = 1 << 14
	isBlockEnd = 1 << 15

	maxCodeLen  = 15
	litlenBits  = 11 // index widths of the primary tables
	distBits    = 8
	precodeBits = 7

	endOfBlock     = 256
	litlenSymbols  = 288
	distSymbols    = 32
	precodeSymbols = 19
)

// A table maps the next bits of the input to an entry. Codes longer than the
// primary index continue in a subtable, one for each prefix. A complete code
// has at least two symbols under each prefix, so the largest table is that of
// the literals and lengths: 2^11 entries and 144 subtables of 2^4.
type table [1<<litlenBits + litlenSymbols/2<<(maxCodeLen-litlenBits)]entry

// codes holds the two Huffman codes of a block.
type codes struct{ litlen, dist table }

// An alphabet holds each symbol's table entry, without its code length.
type alphabet struct {
	entries []entry
	width   uint
}

// The three alphabets of RFC 1951, sections 3.2.5 and 3.2.7. They never change.
var (
	litlenAlphabet  = newAlphabet(litlenSymbols, litlenBits, litlenMeaning)
	distAlphabet    = newAlphabet(distSymbols, distBits, distMeaning)
	precodeAlphabet = newAlphabet(precodeSymbols, precodeBits, func(s entry) entry { return s << 16 })
)

func newAlphabet(size int, width uint, meaning func(symbol entry) entry) alphabet {
	a := alphabet{entries: make([]entry, size), width: width}
	for s := range a.entries {
		a.entries[s] = meaning(entry(s))
	}
	return a
}

func litlenMeaning(s entry) entry {
	switch {
	case s < endOfBlock:
		return s<<16 | isLiteral
	case s == endOfBlock:
		return isSpecial | isBlockEnd
	case s < 265:
		return (s - 254) << 16
	case s < 285:
		extra := (s - 261) / 4
		return (3+(4+(s-261)%4)<<extra)<<16 | extra
	case s == 285:
		return maxMatch << 16
	}
	return isSpecial
}

func distMeaning(s entry) entry {
	switch {
	case s < 4:
		return (s + 1) << 16
	case s < 30:
		extra := s/2 - 1
		return (1+(2+s%2)<<extra)<<16 | extra
	}
	return isSpecial
}

// build fills t with the canonical Huffman code of the given lengths, and
// reports whether they describe one. As in zlib, a code must be complete unless
// it is empty or a single bit.
func (t *table) build(lengths []uint8, a alphabet) bool {
	var count [maxCodeLen + 1]int
	for _, n := range lengths {
		count[n&maxCodeLen]++
	}
	var next [maxCodeLen + 1]int
	used, space, longest := 0, 0, uint(0)
	for n := uint(1); n <= maxCodeLen; n++ {
		next[n] = used
		used += count[n]
		space += count[n] << (maxCodeLen - n)
		if count[n] > 0 {
			longest = n
		}
	}
	if space != 1<<maxCodeLen && (used > 1 || longest > 1) {
		return false
	}
	next[0] = used
	var sorted [litlenSymbols]entry
	for s, n := range lengths {
		sorted[next[n&maxCodeLen]] = a.entries[s]
		next[n&maxCodeLen]++
	}
	t.fill(sorted[:used], &count, a.width, longest)
	return true
}

// fill enters the symbols, which come sorted by code length.
//
// Codes arrive with their first bit lowest, so a code of n bits owns every
// index that ends in its reversal. Writing all of those is slow. Instead the
// table starts with one entry and doubles for each length: the copy repeats the
// shorter codes, and each new code is written once.
func (t *table) fill(sorted []entry, count *[maxCodeLen + 1]int, width, longest uint) {
	t[0] = isSpecial
	code := uint16(0) // the next code, in the top bits
	for n := uint(1); n <= width; n++ {
		copy(t[1<<(n-1):1<<n], t[:])
		for _, meaning := range sorted[:count[n]] {
			t[bits.Reverse16(code)] = meaning + entry(n<<8|n)
			code += 1 << (16 - n)
		}
		sorted = sorted[count[n]:]
	}

	end, prefix, subWidth := uint(1)<<width, ^uint(0), longest-width
	for n := width + 1; n <= longest; n++ {
		rest := n - width
		for _, meaning := range sorted[:count[n]] {
			reversed := uint(bits.Reverse16(code))
			if p := reversed & (1<<width - 1); p != prefix {
				prefix = p
				t[p] = entry(end<<16|subWidth<<8|width) | isSpecial | isSubtable
				end += 1 << subWidth
			}
			for i := end - 1<<subWidth + reversed>>width; i < end; i += 1 << rest {
				t[i] = meaning + entry(rest<<8|rest)
			}
			code += 1 << (16 - n)
		}
		sorted = sorted[count[n]:]
	}
}
