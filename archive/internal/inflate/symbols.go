package inflate

import "encoding/binary"

const (
	maxMatch = 258

	// outSlack is how far past outStop the symbol loop may write. Its last round
	// starts below outStop and adds three literals and a match, at two bytes a
	// symbol, and the match is copied in steps of up to 64 bytes:
	// 2*(3+258) + 64 = 586.
	outSlack = 1024
)

// A cursor is the state of the symbol loop.
//
// The loop has no slow path for the ends of its buffers. It stops at the first
// round that starts past inStop or outStop, and both buffers extend far enough
// for one more round: out by outSlack, and in by a chunk's overhang, of which
// the loop reads at most 32 bytes.
type cursor struct {
	in     []byte
	bit    int // next bit of in
	inStop int // in bytes

	out     []byte
	at      int  // next byte of out
	outStop int  // in bytes
	floor   int  // first byte of out that a match may copy
	wide    uint // 1 if a symbol takes two bytes of out, else 0
}

// A stop says why the symbol loop returned.
type stop int

const (
	stopAtLimit stop = iota
	stopAtBlockEnd
	stopAtBadCode
	stopAtBadDistance
)

// decodePortable is the symbol loop in plain Go: the reference for the
// assembly, and what every other processor runs.
func decodePortable(c *cursor, t *codes) stop {
	// Locals stay in registers; fields would be stored after every symbol.
	in, bit, out, at, wide := c.in, c.bit, c.out, c.at, c.wide&1
	why := stopAtLimit
	for bit>>3 < c.inStop && at < c.outStop {
		next := peek(in, bit)
		e := t.litlen[next&(1<<litlenBits-1)]
		if e&isLiteral != 0 {
			// 57 bits hold five codes of the primary table.
			for n := 0; n < 5 && e&isLiteral != 0; n++ {
				binary.LittleEndian.PutUint16(out[at:], uint16(e>>16))
				at += 1 << wide
				bit += int(e & 63)
				next >>= e & 63
				e = t.litlen[next&(1<<litlenBits-1)]
			}
			continue
		}

		// A length and a distance take at most 15+5 + 15+13 = 48 bits.
		if e&isSubtable != 0 {
			next >>= litlenBits
			bit += litlenBits
			e = t.litlen.follow(e, next)
		}
		bit += int(e & 63)
		if e&isLiteral != 0 {
			binary.LittleEndian.PutUint16(out[at:], uint16(e>>16))
			at += 1 << wide
			continue
		}
		if e&isSpecial != 0 {
			why = stopAtBadCode
			if e&isBlockEnd != 0 {
				why = stopAtBlockEnd
			}
			break
		}
		length := value(e, next) << wide
		next >>= e & 63

		e = t.dist[next&(1<<distBits-1)]
		if e&isSubtable != 0 {
			next >>= distBits
			bit += distBits
			e = t.dist.follow(e, next)
		}
		bit += int(e & 63)
		if e&isSpecial != 0 {
			why = stopAtBadCode
			break
		}
		from := at - value(e, next)<<wide
		if from < c.floor {
			why = stopAtBadDistance
			break
		}
		if length <= 16 && at-from >= length {
			*(*[16]byte)(out[at:]) = *(*[16]byte)(out[from:])
			at += length
			continue
		}
		// A match may overlap its own output, which then repeats. Each copy
		// takes all that is there so far, so the stretch doubles.
		for end := at + length; at < end; {
			at += copy(out[at:end], out[from:at])
		}
	}
	c.bit, c.at = bit, at
	return why
}

// follow looks the next bits up in the subtable that e points to.
func (t *table) follow(e entry, next uint64) entry {
	return t[uint64(e>>16)+next&(1<<(e>>8&63)-1)]
}

// value adds to e's base the extra bits that follow its code in next.
func value(e entry, next uint64) int {
	return int(e>>16) + int(next&(1<<(e&63)-1)>>(e>>8&63))
}
