package tarstream

import (
	"archive/tar"
	"bytes"
	"fmt"
	"strconv"
)

// A field is a place in a header block.
type field struct{ start, end int }

func (f field) of(block []byte) []byte { return block[f.start:f.end] }

func (f field) set(block []byte, value string) {
	clear(f.of(block))
	copy(f.of(block), value)
}

// The fields of a header block. They never change.
var (
	nameField     = field{0, 100}
	modeField     = field{100, 108}
	sizeField     = field{124, 136}
	checksumField = field{148, 156}
	linkField     = field{157, 257}
	magicField    = field{257, 265}
	prefixField   = field{345, 476} // only 131 bytes, because star stores times in the rest
)

const (
	typeAt     = 156
	posixMagic = "ustar\x0000"
	gnuMagic   = "ustar  \x00"
)

// A record is a PAX header or a GNU long name, with its padded body.
type record []byte

func (r record) body() []byte { return r[blockSize:][:sizeOf(r)] }

// splitHeader splits a header that archive/tar has accepted into its records
// and the rest, which starts with the entry's own block.
func splitHeader(header []byte) (records []record, rest []byte) {
	for t := header[typeAt]; t == tar.TypeXHeader || t == tar.TypeGNULongName || t == tar.TypeGNULongLink; t = header[typeAt] {
		n := blockSize + padded(sizeOf(header))
		records, header = append(records, header[:n]), header[n:]
	}
	return records, header
}

// sizeOf reads a block's size field, which is octal, or binary for a large value.
func sizeOf(block []byte) (size int64) {
	digits := sizeField.of(block)
	if digits[0]&0x80 != 0 {
		for _, b := range digits[1:] {
			size = size<<8 | int64(b)
		}
		return size
	}
	digits, _, _ = bytes.Cut(bytes.Trim(digits, " \x00"), []byte{0})
	size, _ = strconv.ParseInt(string(digits), 8, 64) // an empty field is zero
	return size
}

// storedSize returns the size of a sparse entry's body, which archive/tar hides.
func storedSize(h *tar.Header, header []byte) int64 {
	_, rest := splitHeader(header)
	size, err := strconv.ParseInt(h.PAXRecords["size"], 10, 64)
	if err != nil {
		size = sizeOf(rest)
	}
	if h.Typeflag == tar.TypeGNUSparse {
		return size
	}
	return size - int64(len(rest)-blockSize) // the sparse map counts as body in the size, but has been read as header
}

// recordBlock returns the header block of a record with a body of size bytes.
func recordBlock(kind byte, size int) []byte {
	block := make([]byte, blockSize)
	nameField.set(block, "././@LongLink")
	magicField.set(block, gnuMagic)
	if kind == tar.TypeXHeader {
		nameField.set(block, "PaxHeader")
		magicField.set(block, posixMagic)
	}
	modeField.set(block, "0000644")
	sizeField.set(block, fmt.Sprintf("%011o", size))
	block[typeAt] = kind
	seal(block)
	return block
}

func appendRecord(header []byte, kind byte, body []byte) []byte {
	header = append(append(header, recordBlock(kind, len(body))...), body...)
	return append(header, make([]byte, -len(body)&(blockSize-1))...)
}

// seal sets a block's checksum.
func seal(block []byte) {
	checksumField.set(block, "        ")
	sum := 0
	for _, b := range block[:blockSize] {
		sum += int(b)
	}
	checksumField.set(block, fmt.Sprintf("%06o\x00 ", sum))
}
