package index

import (
	"crypto/sha256"
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// The tarball is cut into cells, the unit in which it is fetched and checked.
//
// A digest for each cell beside the digest of the whole would hash every byte
// twice. So the index keeps the state of the one SHA-256 after each cell. A cell
// is right if it takes the hash from the state before it to the state after it,
// and the last one ends in the tarball's digest.
const cellSize = 64 << 10

// ErrMismatch is the cause when a fetched byte is not the one that was indexed.
var ErrMismatch = errors.New("the input differs from the tarball that the index describes")

func cellsIn(size int64) int64 { return (size + cellSize - 1) / cellSize }

// crypto/sha256 marshals a hash as this prefix, its eight words, a block of
// pending bytes and the length, and promises to keep reading that.
const statePrefix = "sha\x03"

func stateOf(h hash.Hash) (state [sha256.Size]byte) {
	marshaled, _ := h.(encoding.BinaryMarshaler).MarshalBinary() // never fails
	return [sha256.Size]byte(marshaled[len(statePrefix):])
}

// checkCell reports whether data is the given cell.
func (x *Index) checkCell(cell int64, data []byte) bool {
	h := sha256.New()
	if cell > 0 {
		marshaled := append(append([]byte(statePrefix), x.states[cell-1][:]...), make([]byte, sha256.BlockSize)...)
		if h.(encoding.BinaryUnmarshaler).UnmarshalBinary(binary.BigEndian.AppendUint64(marshaled, uint64(cell*cellSize))) != nil {
			return false
		}
	}
	h.Write(data)
	if cell == int64(len(x.states)) {
		return [sha256.Size]byte(h.Sum(nil)) == x.SHA256
	}
	return stateOf(h) == x.states[cell]
}

func (x *Index) byteRange(s span) Range {
	return Range{Start: s.start * cellSize, End: min(s.finish*cellSize, x.Size)}
}

// A cellReader reads a span's cells from in, and yields no byte unchecked.
type cellReader struct {
	index        *Index
	in           io.Reader
	cell, finish int64
	buffer       []byte
	unread       []byte
	err          error
}

func (x *Index) readCells(in io.Reader, s span) *cellReader {
	return &cellReader{index: x, in: in, cell: s.start, finish: s.finish, buffer: make([]byte, cellSize)}
}

func (r *cellReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		r.unread, r.err = r.next()
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *cellReader) next() ([]byte, error) {
	if r.cell >= r.finish {
		return nil, io.EOF
	}
	at := r.cell * cellSize
	data := r.buffer[:min(cellSize, r.index.Size-at)]
	if _, err := io.ReadFull(r.in, data); err == io.EOF || err == io.ErrUnexpectedEOF {
		return nil, fault.Cut()
	} else if err != nil {
		return nil, err
	}
	if !r.index.checkCell(r.cell, data) {
		return nil, fmt.Errorf("%w, between bytes %d and %d", ErrMismatch, at, at+int64(len(data)))
	}
	r.cell++
	return data, nil
}

// A hasher hashes the tarball, and notes the state after each cell.
type hasher struct {
	hash   hash.Hash
	size   int64
	states [][sha256.Size]byte
}

func (h *hasher) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if h.size > 0 && h.size%cellSize == 0 {
			h.states = append(h.states, stateOf(h.hash))
		}
		n := min(int64(len(rest)), cellSize-h.size%cellSize)
		h.hash.Write(rest[:n])
		h.size, rest = h.size+n, rest[n:]
	}
	return len(p), nil
}
