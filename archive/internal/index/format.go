package index

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

const (
	magic         = "rocm-prune index"
	formatVersion = 1

	// MaxSize limits an index file, and all its windows together.
	MaxSize = 256 << 20

	tableWindow = 8 << 20
)

// ErrDamaged is the cause for what was an index, and may be replaced.
var ErrDamaged = errors.New("it is damaged")

type header struct {
	Magic         [len(magic)]byte
	Version       uint32
	Size, Trailer int64
	SHA256        [sha256.Size]byte
}

// Encode returns the index as a file.
func (x *Index) Encode() ([]byte, error) {
	file, err := binary.Append(nil, binary.LittleEndian,
		header{[len(magic)]byte([]byte(magic)), formatVersion, x.Size, x.Trailer, x.SHA256})
	if err != nil {
		return nil, err
	}
	for _, state := range x.states {
		file = append(file, state[:]...)
	}
	z, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(tableWindow/4))
	if err != nil {
		return nil, err
	}
	file = z.EncodeAll(x.table(), file)
	sum := sha256.Sum256(file)
	return append(file, sum[:]...), nil
}

func (x *Index) table() (table []byte) {
	put := func(numbers ...int64) {
		for _, n := range numbers {
			table = binary.AppendUvarint(table, uint64(n))
		}
	}
	put(int64(len(x.Entries)), int64(len(x.points)))
	var endCell int64
	for _, e := range x.Entries {
		put(int64(e.Kind), e.Size, e.End-e.Offset, e.endCell-endCell, int64(len(e.Name)), int64(len(e.Link)))
		table, endCell = append(append(table, e.Name...), e.Link...), e.endCell
	}
	var last point
	for _, p := range x.points {
		put(p.bit-last.bit, p.offset-last.offset, int64(len(p.window)))
		table, last = append(table, p.window...), p
	}
	return table
}

// Decode reads an index file, in memory that its limits bound.
func Decode(file []byte) (*Index, error) {
	switch {
	case !bytes.HasPrefix([]byte(magic), file[:min(len(file), len(magic))]):
		return nil, errors.New("it is not an index")
	case len(file) > MaxSize:
		return nil, errors.New("it is past the limit of 256 MiB for an index")
	}
	content := file[:max(0, len(file)-sha256.Size)]
	if sum := sha256.Sum256(content); !bytes.Equal(sum[:], file[len(content):]) {
		return nil, ErrDamaged
	}
	return decodeContent(content)
}

func decodeContent(content []byte) (*Index, error) {
	if rest := content[min(len(magic), len(content)):]; len(rest) >= 4 && binary.LittleEndian.Uint32(rest) > formatVersion {
		return nil, fmt.Errorf("it has format version %d, which needs a newer rocm-prune", binary.LittleEndian.Uint32(rest))
	}
	var h header
	n, err := binary.Decode(content, binary.LittleEndian, &h)
	content = content[n:]
	if err != nil || h.Version != formatVersion || h.Size <= 0 || h.Size > int64(len(content)/sha256.Size+1)*cellSize ||
		h.Trailer < 1024 || h.Trailer > tarstream.MaxTotalSize {
		return nil, ErrDamaged
	}
	x := &Index{Size: h.Size, Trailer: h.Trailer, SHA256: h.SHA256, states: make([][sha256.Size]byte, cellsIn(h.Size)-1)}
	for i := range x.states {
		content = content[copy(x.states[i][:], content):]
	}
	z, err := zstd.NewReader(bytes.NewReader(content), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(tableWindow))
	if err != nil {
		return nil, err
	}
	defer z.Close()
	if !x.readTable(&tableReader{in: bufio.NewReader(z)}) {
		return nil, ErrDamaged
	}
	return x, nil
}

func (x *Index) readTable(r *tableReader) bool {
	entries := r.number(tarstream.MaxEntries)
	points := r.number(entries)
	var last Entry
	for names := int64(0); int64(len(x.Entries)) < entries && !r.failed; {
		var e Entry
		e.Kind, e.Size = tarstream.Kind(r.number(int64(tarstream.Metadata))), r.number(tarstream.MaxEntrySize)
		e.Offset, e.End = last.End, last.End+r.number(tarstream.MaxTotalSize-last.End)
		e.endCell = last.endCell + r.number(cellsIn(x.Size)-last.endCell)
		name, link := r.number(tarstream.MaxPath), r.number(tarstream.MaxPath)
		e.Name, e.Link = string(r.bytes(name)), string(r.bytes(link))
		if names += name + link; names > tarstream.MaxNames || e.End == e.Offset {
			return false
		}
		x.Entries, last = append(x.Entries, e), e
	}
	var p point
	for windows := int64(0); int64(len(x.points)) < points && !r.failed; {
		p.bit += r.number(8*x.Size - 1 - p.bit)
		p.offset += r.number(last.End - p.offset)
		p.window = r.bytes(r.number(2 * inflate.WindowSize))
		if windows += int64(len(p.window)); windows > MaxSize || p.bit < int64(len(x.points)+1)*minSpacing || unpackWindow(p.window) == nil {
			return false
		}
		x.points = append(x.points, p)
	}
	_, err := r.in.ReadByte()
	return !r.failed && err == io.EOF
}

// A tableReader yields zeros once anything was wrong.
type tableReader struct {
	in     *bufio.Reader
	failed bool
}

func (r *tableReader) number(most int64) int64 {
	n, err := binary.ReadUvarint(r.in)
	if r.failed = r.failed || err != nil || n > uint64(most); r.failed {
		return 0
	}
	return int64(n)
}

func (r *tableReader) bytes(n int64) []byte {
	data := make([]byte, n)
	_, err := io.ReadFull(r.in, data)
	r.failed = r.failed || err != nil
	return data
}
