package tarstream

import (
	"archive/tar"
	"bytes"
)

// A Search looks for the header that follows a file, in bytes that start somewhere
// inside that file.
//
// What looks like a header may belong to a tar nested inside the file. So the
// Search follows the chain of entries from each candidate, and drops the
// candidate if the chain does not lead to another valid header.
type Search struct {
	padding int // the number of zeros that must precede the right header

	data   []byte
	offset int64 // where data starts among all bytes added
	from   int64 // where to look for the next header
	first  int64 // the candidate: the first header of the current chain; -1 if there is none
	isFit  bool  // first is preceded by the expected padding
}

// NewSearch returns a Search for the end of a file of the given size.
func NewSearch(size int64) *Search { return &Search{padding: int(padded(size) - size), first: -1} }

// Found returns the offset of the header, as far as the bytes so far tell.
func (s *Search) Found() (offset int64, ok bool) { return s.first, s.first >= 0 && s.isFit }

// Add gives the Search the next bytes.
func (s *Search) Add(data []byte) {
	s.data = append(s.data, data...)
	for s.from+blockSize <= s.offset+int64(len(s.data)) {
		s.step(int(s.from - s.offset))
	}
	// Keep one block before s.from, to check a candidate's padding.
	spent := int(max(0, min(s.from-s.offset-blockSize, int64(len(s.data)))))
	s.data, s.offset = s.data[:copy(s.data, s.data[spent:])], s.offset+int64(spent)
}

// step checks for a header at data[at:], which must hold a whole block, and
// advances s.from.
func (s *Search) step(at int) {
	if size, ok := parseBlock(s.data[at:][:blockSize]); ok {
		if s.first < 0 {
			s.first, s.isFit = s.from, at >= s.padding && isZero(s.data[at-s.padding:at])
		}
		s.from += blockSize + padded(size)
		return
	}
	s.first = -1
	rest := s.data[at+1+magicField.start:]
	next := bytes.Index(rest, []byte(magicWord))
	if next < 0 {
		next = len(rest) - len(magicWord)
	}
	s.from += int64(1 + next)
}

// magicWord starts the magic field of both POSIX and GNU headers.
const magicWord = "ustar"

// MayHoldHeader reports whether data contains "ustar", the magic of a tar
// header.
func MayHoldHeader(data []byte) bool { return bytes.Contains(data, []byte(magicWord)) }

// parseBlock reports whether block is a valid header, and returns the size of
// the body that follows.
func parseBlock(block []byte) (size int64, ok bool) {
	if !looksLikeTar(block) {
		return 0, false
	}
	sealed := bytes.Clone(block)
	seal(sealed)
	digits := func(block []byte) []byte { return bytes.TrimLeft(bytes.Trim(checksumField.of(block), " \x00"), "0") }
	size = sizeOf(block)
	if size < 0 || size > MaxEntrySize || !bytes.Equal(digits(block), digits(sealed)) {
		return 0, false
	}
	if kind := block[typeAt]; kind >= tar.TypeLink && kind <= tar.TypeFifo {
		return 0, true
	}
	return size, true
}
