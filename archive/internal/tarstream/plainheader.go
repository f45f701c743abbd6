package tarstream

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"io/fs"
	"strings"
	"time"
)

// Nearly every entry of ROCm is a regular file whose header is one block, perhaps after a GNU long
// name. Such a header is parsed here, and any other by archive/tar. BenchmarkHeader compares the two.

// plainEntry returns the entry at offset if data starts with all of its header, and that is a plain one. Otherwise it returns nil.
func plainEntry(data []byte, offset int64) *Entry {
	block, ok := parsePlainBlock(data)
	length, name := int64(blockSize), []byte(nil)
	if ok && data[typeAt] == tar.TypeGNULongName && block.size <= min(MaxPath, int64(len(data))-2*blockSize) {
		name, length = data[blockSize:][:block.size], 2*blockSize+padded(block.size)
		block, ok = parsePlainBlock(data[length-blockSize:])
	} else if ok {
		name = nameField.of(data)
	}
	if !ok || data[length-blockSize+typeAt] != tar.TypeReg {
		return nil
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	e := &Entry{
		Info: Info{Name: string(name), Kind: File, Size: block.size, Offset: offset, End: offset + length + padded(block.size)},
		Mode: fs.FileMode(block.mode) & fs.ModePerm, ModTime: time.Unix(block.modTime, 0), header: bytes.Clone(data[:length]), stored: block.size,
	}
	if e.Name == "" || strings.HasSuffix(e.Name, "/") {
		return nil
	}
	return e
}

type plainBlock struct{ mode, size, modTime int64 }

// parsePlainBlock reports whether data starts with a header block that has a right checksum, only
// octal numbers, and nothing in the part where the tar formats differ.
func parsePlainBlock(data []byte) (b plainBlock, ok bool) {
	if len(data) < blockSize {
		return b, false
	}
	magic := string(magicField.of(data))
	ok = (magic == gnuMagic || magic == posixMagic) && isZero(data[prefixField.start:blockSize])
	octal := func(f field) (n int64) {
		digits := f.of(data)
		for ; len(digits) > 0 && digits[0]-'0' < 8; digits = digits[1:] {
			n = n<<3 | int64(digits[0]-'0')
		}
		for _, c := range digits {
			ok = ok && (c == 0 || c == ' ')
		}
		return n
	}
	for _, unused := range [...]field{{108, 116}, {116, 124}, {329, 337}, {337, 345}} { // the owner's and a device's numbers
		octal(unused)
	}
	b = plainBlock{mode: octal(modeField), size: octal(sizeField), modTime: octal(field{136, 148})}
	checksum := octal(checksumField)
	return b, ok && checksum == sumOfBytes(data[:blockSize])-sumOfBytes(checksumField.of(data))+8*' '
}

// sumOfBytes adds up at most a block, eight bytes at a time in four lanes of 16 bits.
func sumOfBytes(data []byte) int64 {
	const evenBytes = 0x00ff00ff00ff00ff
	var lanes uint64
	for ; len(data) >= 8; data = data[8:] {
		word := binary.LittleEndian.Uint64(data)
		lanes += word&evenBytes + word>>8&evenBytes
	}
	return int64(lanes&0xffff + lanes>>16&0xffff + lanes>>32&0xffff + lanes>>48)
}
