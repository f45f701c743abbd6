package zipfile

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
)

// gzipHeader has no name, time or system.
const gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"

func (m *Member) gzipTrailer() []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, m.CRC32), uint32(m.Size))
}

// A Gzip is a member as a gzip file: its data, between a header and a trailer that has the CRC
// from the zip's directory.
//
// The data is cut into blocks, each of which follows a few bytes of framing. Deflated data is a
// single block with no framing. Stored data becomes deflate's stored blocks.
type Gzip struct {
	member    *Member
	dataStart int64 // in the zip
	blockSize int64
	framing   int64 // bytes before each block
	trailerAt int64
	trailer   []byte
}

// AsGzip reads the member's own header, to learn where its data starts.
func AsGzip(m *Member, open Opener) (*Gzip, error) {
	if err := m.CheckReadable(); err != nil {
		return nil, err
	}
	header := Range{Start: m.Extent.Start, End: m.Extent.Start + m.headerSize()}
	in := open(header)
	defer in.Close()
	extraSize, err := m.readHeader(in)
	if err != nil {
		return nil, err
	}
	g := &Gzip{member: m, dataStart: header.End + extraSize, blockSize: max(1, m.storedSize), trailer: m.gzipTrailer()}
	if m.isStored() {
		const storedHeaderSize, emptyFinalBlock = 5, "\x03\x00"
		g.blockSize, g.framing = math.MaxUint16, storedHeaderSize
		g.trailer = append([]byte(emptyFinalBlock), g.trailer...)
	}
	blocks := (m.storedSize + g.blockSize - 1) / g.blockSize
	g.trailerAt = int64(len(gzipHeader)) + blocks*g.framing + m.storedSize
	return g, nil
}

// Size returns the size of the gzip file.
func (g *Gzip) Size() int64 { return g.trailerAt + int64(len(g.trailer)) }

// locate returns the block that an offset of the gzip file lies in, and how far into that block's
// framing and data it lies.
func (g *Gzip) locate(offset int64) (block, within int64) {
	offset = max(0, offset-int64(len(gzipHeader)))
	return offset / (g.framing + g.blockSize), offset % (g.framing + g.blockSize)
}

// InZip returns the bytes of the zip that a range of the gzip file has. They may be none.
func (g *Gzip) InZip(r Range) Range {
	inZip := func(offset int64) int64 {
		block, within := g.locate(offset)
		return g.dataStart + min(block*g.blockSize+max(0, within-g.framing), g.member.storedSize)
	}
	return Range{Start: inZip(r.Start), End: inZip(r.End)}
}

// Read returns a range of the gzip file. data must yield the bytes that InZip names for it.
func (g *Gzip) Read(r Range, data io.Reader) io.Reader {
	return &gzipReader{Gzip: g, data: data, at: r.Start, end: min(r.End, g.Size())}
}

type gzipReader struct {
	*Gzip
	data    io.Reader
	at, end int64
}

func (r *gzipReader) Read(p []byte) (int, error) {
	if r.at >= r.end {
		return 0, io.EOF
	}
	n, err := io.LimitReader(r.stretch(), r.end-r.at).Read(p)
	r.at += int64(n)
	if n > 0 {
		return n, nil // the next read will return any error again
	}
	return 0, explainCut(r.member.zipName, err)
}

// stretch returns what lies at r.at, up to the next change between framing and data.
func (r *gzipReader) stretch() io.Reader {
	block, within := r.locate(r.at)
	size := min(r.blockSize, r.member.storedSize-block*r.blockSize)
	switch {
	case r.at < int64(len(gzipHeader)):
		return bytes.NewReader([]byte(gzipHeader[r.at:]))
	case r.at >= r.trailerAt:
		return bytes.NewReader(r.trailer[r.at-r.trailerAt:])
	case within < r.framing:
		header := binary.LittleEndian.AppendUint16([]byte{0}, uint16(size))
		return bytes.NewReader(binary.LittleEndian.AppendUint16(header, ^uint16(size))[within:])
	}
	return io.LimitReader(r.data, r.framing+size-within)
}
