package index

import (
	"crypto/sha256"
	"encoding"
	"encoding/binary"
	"fmt"
	"hash"
	"io"
	"sync"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// With a SHA-256, the tarball is cut into cells, the unit in which it is fetched and checked.
//
// Storing a digest for each cell as well as for the whole file would hash every
// byte twice. So the index stores the intermediate state of the whole file's
// SHA-256 after each cell. A cell is valid if hashing it from the previous
// state gives the next state. The last cell must give the tarball's digest.
const cellSize = 64 << 10

func cellsIn(size int64) int64 { return (size + cellSize - 1) / cellSize }

// crypto/sha256 marshals a hash as this prefix, its eight words, a block of
// pending bytes and the length. It promises to keep accepting that format.
const statePrefix = "sha\x03"

func stateOf(h hash.Hash) (state [sha256.Size]byte) {
	marshaled, _ := h.(encoding.BinaryMarshaler).MarshalBinary() // never fails
	return [sha256.Size]byte(marshaled[len(statePrefix):])
}

// hashBefore returns the SHA-256 as it was at the start of a cell.
func (x *Index) hashBefore(cell int64) hash.Hash {
	h := sha256.New()
	if cell > 0 {
		marshaled := append(append([]byte(statePrefix), x.states[cell-1][:]...), make([]byte, sha256.BlockSize)...)
		// If this fails, the cell check that uses h fails too.
		_ = h.(encoding.BinaryUnmarshaler).UnmarshalBinary(binary.BigEndian.AppendUint64(marshaled, uint64(cell*cellSize)))
	}
	return h
}

// checkCell reports whether data is the correct content of the given cell.
func (x *Index) checkCell(cell int64, data []byte) bool {
	h := x.hashBefore(cell)
	h.Write(data)
	if cell == int64(len(x.states)) {
		return [sha256.Size]byte(h.Sum(nil)) == x.SHA256
	}
	return stateOf(h) == x.states[cell]
}

// checkable widens a range to whole cells, if the index has a SHA-256.
func (x *Index) checkable(r Range) Range {
	if !x.HasSHA256 {
		return r
	}
	return Range{Start: r.Start / cellSize * cellSize, End: min(cellsIn(r.End)*cellSize, x.Size)}
}

// readChecked reads the range r, as returned by checkable, from in. With a
// SHA-256, each cell is verified before any of its bytes is returned.
func (x *Index) readChecked(in io.Reader, r Range) io.Reader {
	if !x.HasSHA256 {
		return io.LimitReader(in, r.End-r.Start)
	}
	return &cellReader{index: x, in: in, cell: r.Start / cellSize, finish: cellsIn(r.End), buffer: make([]byte, cellSize)}
}

type cellReader struct {
	index        *Index
	in           io.Reader
	cell, finish int64
	buffer       []byte
	unread       []byte
	err          error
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

// A hasher counts the tarball's bytes and, if hash is set, records the hash's
// state after each cell. It is written to by the goroutine that reads the
// input, which runs ahead of the goroutine that handles the entries.
type hasher struct {
	hash hash.Hash // may be nil
	size int64

	mu     sync.Mutex
	states [][sha256.Size]byte
}

func (h *hasher) Write(p []byte) (int, error) {
	if h.hash == nil {
		h.size += int64(len(p))
		return len(p), nil
	}
	for rest := p; len(rest) > 0; {
		if h.size%cellSize == 0 {
			h.noteState()
		}
		n := min(int64(len(rest)), cellSize-h.size%cellSize)
		h.hash.Write(rest[:n])
		h.size, rest = h.size+n, rest[n:]
	}
	return len(p), nil
}

func (h *hasher) noteState() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if int64(len(h.states)) < h.size/cellSize { // a resumed partial index may already have this state
		h.states = append(h.states, stateOf(h.hash))
	}
}

func (h *hasher) statesSoFar() [][sha256.Size]byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.states
}
