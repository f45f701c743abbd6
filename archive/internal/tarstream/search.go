package tarstream

import (
	"archive/tar"
	"bytes"
)

// A Search looks for the header that follows a file, in bytes that start somewhere
// inside that file.
//
// What looks like a header may belong to a tar inside the file. So the Search follows
// the entries from there, and starts anew where they do not lead to another header.
type Search struct {
	padding int // zeros that come before the right header

	data   []byte
	offset int64 // of data
	from   int64 // where a header is looked for
	first  int64 // of the headers that have led here; -1 if there is none
	isFit  bool  // first has the padding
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
	// A block before the place is kept, for the padding.
	spent := int(max(0, min(s.from-s.offset-blockSize, int64(len(s.data)))))
	s.data, s.offset = s.data[:copy(s.data, s.data[spent:])], s.offset+int64(spent)
}

// step moves on from an index of data that has a whole block after it.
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

// MayHoldHeader reports whether data has the word that every header has.
func MayHoldHeader(data []byte) bool { return bytes.Contains(data, []byte(magicWord)) }

// parseBlock returns the size of the body that follows a sound header block.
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
