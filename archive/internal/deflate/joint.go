package deflate

// A joint fits copied blocks between the Encoder's parts, which start and end
// on byte boundaries.
//
// Deflate blocks can start at any bit. Shifting them would be slow, and would
// break stored blocks, whose padding depends on their position. Instead, empty
// blocks pad the output until it has the same bit position within a byte as the
// source's block.
type joint struct {
	copying bool
	next    int64 // the bit in the source that follows the last copied block
	bits    bitWriter
}

// add returns the whole bytes that copying block adds to the output. They are valid
// until the next call.
func (j *joint) add(block *sourceBlock) []byte {
	w := &j.bits
	w.bytes = w.bytes[:0]
	if j.copying && j.next != block.from {
		w.emptyStoredBlock()
	}
	w.padTo(uint(block.from & 7))
	j.copying, j.next = true, block.to

	first := len(w.bytes)
	w.bytes = append(w.bytes, block.raw...)
	w.bytes[first] = w.bytes[first]&^(1<<w.count-1) | w.partial
	w.partial, w.count = 0, uint(block.to&7)
	if last := len(w.bytes) - 1; w.count > 0 {
		w.bytes, w.partial = w.bytes[:last], w.bytes[last]&(1<<w.count-1)
	}
	return w.bytes
}

// finish returns the bytes that bring the output back to a byte boundary.
func (j *joint) finish() []byte {
	j.bits.bytes, j.copying = j.bits.bytes[:0], false
	if j.bits.count > 0 {
		j.bits.emptyStoredBlock()
	}
	return j.bits.bytes
}

// A bitWriter packs values as deflate does, lowest bit first.
type bitWriter struct {
	bytes   []byte
	partial byte
	count   uint // bits in partial
}

func (w *bitWriter) write(value, width uint) {
	for i := range width {
		w.partial |= byte(value>>i&1) << w.count
		w.count++
		if w.count == 8 {
			w.bytes, w.partial, w.count = append(w.bytes, w.partial), 0, 0
		}
	}
}

// padTo writes empty blocks until the last byte has count bits.
func (w *bitWriter) padTo(count uint) {
	if (count^w.count)&1 != 0 {
		w.emptyDynamicBlock()
	}
	for w.count != count {
		w.write(0b010, 3+7) // a fixed block, and its end code
	}
}

func (w *bitWriter) emptyStoredBlock() {
	w.write(0, 3)
	w.write(0, -w.count&7)
	w.write(0xffff_0000, 32)
}

// emptyDynamicBlock writes 95 bits; no other kind of block has an odd length.
// Its codes are complete, so that the strictest decoder takes them.
func (w *bitWriter) emptyDynamicBlock() {
	w.write(0b100, 3)
	w.write(0, 5)  // 257 literals and lengths
	w.write(1, 5)  // 2 distances
	w.write(15, 4) // all 19 lengths of the precode, in which 18 and 1 get a bit each
	for _, symbol := range []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15} {
		length := uint(0)
		if symbol == 18 || symbol == 1 {
			length = 1
		}
		w.write(length, 3)
	}
	const lengthOne, zeros = 0, 1
	w.write(lengthOne, 1)         // literal 0
	w.write(zeros|(138-11)<<1, 8) // no code for the next 138
	w.write(zeros|(117-11)<<1, 8) // nor for the other 117
	w.write(lengthOne, 3)         // the end code and both distances
	w.write(1, 1)                 // the end code itself
}
