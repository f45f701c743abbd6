package piece

import "hash/crc32"

// CombineCRC returns the CRC-32 of two byte strings joined, given the CRC of
// each and the length n of the second. It lets jobs compute the CRCs of their
// segments in parallel.
//
// A CRC is the remainder of a polynomial. Appending n bytes multiplies the
// first polynomial by x^(8n), and that power is built by repeated squaring.
func CombineCRC(first, second uint32, n int) uint32 {
	for power := uint32(1) << (31 - 8); n > 0; n >>= 1 {
		if n&1 != 0 {
			first = multiplyCRC(first, power)
		}
		power = multiplyCRC(power, power)
	}
	return first ^ second
}

// multiplyCRC multiplies modulo the CRC's polynomial. The top bit is x^0.
func multiplyCRC(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.IEEE&-(b&1)
	}
	return product
}
