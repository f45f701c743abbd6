package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

const (
	xzMagic       = "\xfd7zXZ\x00"
	xzFooterMagic = "YZ"
	xzFrameSize   = 12 // of a stream's header, and of its footer
	xzLZMA2       = "\x21\x01"

	// xzStartSize holds the first block's header, with its sizes and all four filters.
	xzStartSize = xzFrameSize + 48
)

// xzWindow returns the window that the first block asks for, or 0. The library
// has no limit of its own.
func xzWindow(start []byte) int64 {
	if len(start) < xzFrameSize+2 {
		return 0
	}
	flags, rest := start[xzFrameSize+1], start[xzFrameSize+2:]
	for _, hasSize := range []byte{0x40, 0x80} {
		if _, n := binary.Uvarint(rest); flags&hasSize != 0 && n > 0 {
			rest = rest[n:]
		}
	}
	rest, ok := bytes.CutPrefix(rest, []byte(xzLZMA2))
	if !ok || len(rest) == 0 {
		return 0
	}
	window, _ := lzma.DecodeDictCap(rest[0]) // the library refuses a wrong code later
	return window
}

// xzHasOtherFilter reports whether the first block's header is valid and names
// a filter before LZMA2. The library would report such a file as corrupt.
func xzHasOtherFilter(start []byte) bool {
	if len(start) <= xzFrameSize {
		return false
	}
	header, size := start[xzFrameSize:], 4*int(start[xzFrameSize])
	return size > 0 && size+crc32.Size <= len(header) && header[1]&3 != 0 &&
		binary.LittleEndian.Uint32(header[size:]) == crc32.ChecksumIEEE(header[:size])
}

// An xzReader checks that an xz stream ends in a footer, because the library
// mistakes some truncations for a clean end.
type xzReader struct {
	in      *tailReader
	decoder *xz.Reader
}

func newXZReader(src io.Reader) *xzReader { return &xzReader{in: &tailReader{Reader: src}} }

func (r *xzReader) Read(p []byte) (n int, err error) {
	if r.decoder == nil {
		// The library reads byte by byte.
		if r.decoder, err = xz.NewReader(bufio.NewReaderSize(r.in, 256<<10)); err != nil {
			return 0, r.checkEnd(err)
		}
	}
	n, err = r.decoder.Read(p)
	return n, r.checkEnd(err)
}

func (r *xzReader) checkEnd(err error) error {
	if err == io.EOF && !isXZFooter(r.in.tail) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func isXZFooter(b []byte) bool {
	return len(b) == xzFrameSize && bytes.HasSuffix(b, []byte(xzFooterMagic)) &&
		binary.LittleEndian.Uint32(b) == crc32.ChecksumIEEE(b[4:10])
}

// A tailReader remembers the last bytes that it read, ignoring trailing zeros.
type tailReader struct {
	io.Reader
	tail  []byte
	zeros int // read since tail
}

func (r *tailReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	data := bytes.TrimRight(p[:n], "\x00")
	if len(data) > 0 {
		r.tail = append(r.tail, make([]byte, r.zeros)...)
		r.tail = append(r.tail, data[max(0, len(data)-xzFrameSize):]...)
		r.tail, r.zeros = r.tail[max(0, len(r.tail)-xzFrameSize):], 0
	}
	r.zeros = min(r.zeros+n-len(data), xzFrameSize)
	return n, err
}
