package index

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"io"

	"github.com/klauspost/compress/zstd"
)

// An index file is the magic and a version, followed by sections. Each section
// adds entries, points and hash states to the earlier sections, and replaces
// the Head. So a truncated file is still a valid index, up to its last complete
// section.
const (
	magic         = "rocm-prune index"
	formatVersion = 2

	// MaxSize limits an index file, and all its windows together.
	MaxSize = 256 << 20

	maxVersionSize = 1 << 10
)

// The flags of a section.
const (
	isPartial = 1 << iota
	hasSHA256
	hasOneChecksum
	hasDigests
	allFlags = 1<<iota - 1
)

// Encode returns the index as a file of one section.
func (x *Index) Encode() ([]byte, error) {
	var file bytes.Buffer
	err := (&encoder{out: &file}).write(x)
	return file.Bytes(), err
}

// An encoder writes one index as it grows.
type encoder struct {
	out        io.Writer
	sum        hash.Hash // hashes everything written so far; nil before the first write
	compressor *zstd.Encoder
	written    Index
}

// write appends a section with everything that x adds to the previously written
// index. It makes a single Write call.
func (e *encoder) write(x *Index) (err error) {
	var section []byte
	if e.sum == nil {
		e.compressor, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
		if err != nil {
			return err
		}
		e.sum, section = sha256.New(), binary.LittleEndian.AppendUint32([]byte(magic), formatVersion)
	}
	frame := e.compressor.EncodeAll(x.table(&e.written), nil)
	section = append(binary.LittleEndian.AppendUint32(section, uint32(len(frame))), frame...)
	e.sum.Write(section)
	section = e.sum.Sum(section)
	e.sum.Write(section[len(section)-sha256.Size:])
	e.written = *x
	_, err = e.out.Write(section)
	return err
}

// table returns the uncompressed content of the section that extends before to
// x.
func (x *Index) table(before *Index) []byte {
	var t tableWriter
	t.head(&x.Head)
	entries, points, states := x.Entries[len(before.Entries):], x.points[len(before.points):], x.states[len(before.states):]
	t.numbers(int64(len(entries)), int64(len(points)), int64(len(states)))
	end := lastOf(before.Entries).end
	for _, e := range entries {
		t.numbers(int64(e.Kind), e.Size, e.End-e.Offset, e.end-end, int64(len(e.Name)), int64(len(e.Link)))
		t, end = append(append(t, e.Name...), e.Link...), e.end
		if x.HasDigests {
			t.numbers(int64(e.Mode), int64(e.ModTime.Nanosecond()))
			t = append(binary.AppendVarint(t, e.ModTime.Unix()), e.Digest[:]...)
		}
	}
	last := lastOf(before.points)
	for _, p := range points {
		t.numbers(p.bit-last.bit, p.offset-last.offset, int64(len(p.window)))
		t, last = append(t, p.window...), p
	}
	for _, state := range states {
		t = append(t, state[:]...)
	}
	return t
}

type tableWriter []byte

func (t *tableWriter) numbers(numbers ...int64) {
	for _, n := range numbers {
		*t = binary.AppendUvarint(*t, uint64(n))
	}
}

func (t *tableWriter) text(s string) {
	t.numbers(int64(len(s)))
	*t = append(*t, s...)
}

func (t *tableWriter) head(h *Head) {
	var flags int64
	for flag, isSet := range map[int64]bool{isPartial: h.IsPartial, hasSHA256: h.HasSHA256, hasOneChecksum: h.HasOneChecksum, hasDigests: h.HasDigests} {
		if isSet {
			flags |= flag
		}
	}
	t.numbers(flags, h.Size, h.landmark.at)
	t.text(h.landmark.bytes)
	t.text(h.Version[:min(len(h.Version), maxVersionSize)])
	if h.IsPartial {
		t.numbers(int64(h.checksum.CRC), int64(h.checksum.Size))
		return
	}
	t.numbers(h.Trailer)
	if h.HasSHA256 {
		*t = append(*t, h.SHA256[:]...)
	}
}

// lastOf returns the last item, or the zero value if there is none.
func lastOf[T any](items []T) (last T) {
	if len(items) == 0 {
		return last
	}
	return items[len(items)-1]
}
