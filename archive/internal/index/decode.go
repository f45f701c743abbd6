package index

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"
)

const (
	headerSize     = len(magic) + 4 // the magic and the format version
	lengthSize     = 4              // the length field of a section
	maxTableWindow = 8 << 20

	// PeekSize is enough bytes for the first zstd block of an index file, which
	// holds the tarball's size.
	PeekSize = 160 << 10
)

var errNotAnIndex = errors.New("it is not an index")

// ErrDamaged marks a corrupt index file, which is safe to overwrite.
var ErrDamaged = errors.New("it is damaged")

// hasMagic also accepts a file that is cut off inside the magic.
func hasMagic(file []byte) bool {
	return bytes.HasPrefix([]byte(magic), file[:min(len(file), len(magic))])
}

func newDecompressor() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxTableWindow))
}

// Peek returns the size of the tarball that an index describes, from the first PeekSize bytes of
// its file. The size is zero if those do not tell; Decode then says why.
func Peek(start []byte) (tarballSize int64, err error) {
	if !hasMagic(start) {
		return 0, errNotAnIndex
	}
	if len(start) < headerSize+sha256.Size {
		return 0, nil
	}
	switch binary.LittleEndian.Uint32(start[len(magic):]) {
	case 1:
		return int64(binary.LittleEndian.Uint64(start[headerSize:])), nil
	case formatVersion:
		z, err := newDecompressor()
		if err != nil {
			return 0, err
		}
		defer z.Close()
		if z.Reset(bytes.NewReader(start[headerSize+lengthSize:])) == nil {
			r := &tableReader{in: bufio.NewReaderSize(z, 16)}
			r.readHead()
			return r.index.Size, nil
		}
	}
	return 0, nil
}

// Decode parses an index file of any format version. The format's limits bound
// the memory that it uses.
func Decode(file []byte) (*Index, error) {
	switch {
	case !hasMagic(file):
		return nil, errNotAnIndex
	case len(file) > MaxSize:
		return nil, errors.New("it is past the limit of 256 MiB for an index")
	case len(file) < headerSize+sha256.Size:
		return nil, ErrDamaged
	}
	z, err := newDecompressor()
	if err != nil {
		return nil, err
	}
	defer z.Close()
	version := binary.LittleEndian.Uint32(file[len(magic):])
	if version == formatVersion {
		return decodeSections(file, headerSize, z)
	}
	// In every format version, a complete file ends in the SHA-256 of all
	// preceding bytes. That tells a newer format from a damaged file.
	content := file[:len(file)-sha256.Size]
	switch {
	case sha256.Sum256(content) != [sha256.Size]byte(file[len(content):]), version == 0:
		return nil, ErrDamaged
	case version > formatVersion:
		return nil, fmt.Errorf("it has format version %d, which needs a newer rocm-prune", version)
	}
	return decodeFormat1(content[headerSize:], z)
}

// decodeSections reads up to the first section that is cut off or fails its checksum.
func decodeSections(file []byte, at int, z *zstd.Decoder) (*Index, error) {
	r := &tableReader{in: bufio.NewReader(z)}
	sum, summed := sha256.New(), 0
	for len(file)-at >= lengthSize+sha256.Size {
		size := binary.LittleEndian.Uint32(file[at:])
		if int64(size) > int64(len(file)-at-lengthSize-sha256.Size) {
			break
		}
		end := at + lengthSize + int(size)
		sum.Write(file[summed:end])
		if !bytes.HasPrefix(file[end:], sum.Sum(nil)) {
			break
		}
		isAfterTheEnd := summed > 0 && !r.index.IsPartial
		if isAfterTheEnd || z.Reset(bytes.NewReader(file[at+lengthSize:end])) != nil || !r.readSection(int64(size)) {
			return nil, ErrDamaged
		}
		summed, at = end, end+sha256.Size
	}
	if summed == 0 || at < len(file) && !r.index.IsPartial {
		return nil, ErrDamaged
	}
	return new(r.index), nil // a copy, which does not keep the file and its decoder alive
}

// decodeFormat1 parses the bytes after the version in a file of format 1. That
// format always has a SHA-256, and never has digests of entries.
func decodeFormat1(content []byte, z *zstd.Decoder) (*Index, error) {
	var h struct {
		Size, Trailer int64
		SHA256        [sha256.Size]byte
	}
	n, err := binary.Decode(content, binary.LittleEndian, &h)
	content = content[n:]
	if err != nil || h.Size <= 0 || h.Size > int64(len(content)/sha256.Size+1)*cellSize {
		return nil, ErrDamaged
	}
	r := &tableReader{in: bufio.NewReader(z)}
	x := &r.index
	x.Head = Head{Size: h.Size, Trailer: h.Trailer, SHA256: h.SHA256, HasSHA256: true}
	x.states = make([][sha256.Size]byte, cellsIn(h.Size)-1)
	for i := range x.states {
		content = content[copy(x.states[i][:], content):]
	}
	if z.Reset(bytes.NewReader(content)) != nil || !r.readFormat1() {
		return nil, ErrDamaged
	}
	return x, nil
}
