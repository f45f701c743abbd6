package index

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// A tableReader parses the uncompressed tables of an index file, and enforces
// the limits. After any error, failed is set and all numbers read as zero.
type tableReader struct {
	in             *bufio.Reader
	index          Index
	names, windows int64 // bytes so far
	failed         bool
	scratch        []byte
}

const tarBlockSize = 512

// maxInflation is the most that deflate can expand its input. It bounds the tar of a tarball.
const maxInflation = 1032

// readSection reads one table, and reports whether both it and the resulting
// index are valid. frameSize is the table's compressed size. Hashes do not
// compress, so frameSize bounds their number.
func (r *tableReader) readSection(frameSize int64) bool {
	x := &r.index
	r.readHead()
	entries := r.number(tarstream.MaxEntries - int64(len(x.Entries)))
	points := r.number(tarstream.MaxEntries - int64(len(x.points)))
	states := r.number(min(cellsIn(x.Size)-1-int64(len(x.states)), frameSize/sha256.Size))
	r.readEntries(entries, 1)
	r.readPoints(points)
	for ; states > 0 && !r.failed; states-- {
		x.states = append(x.states, [sha256.Size]byte(r.bytes(sha256.Size)))
	}
	return r.isAtTheEnd() && x.isConsistent()
}

func (r *tableReader) readFormat1() bool {
	entries := r.number(tarstream.MaxEntries)
	points := r.number(entries)
	r.readEntries(entries, cellSize)
	r.readPoints(points)
	return r.isAtTheEnd() && r.index.isConsistent()
}

func (r *tableReader) readHead() {
	flags := r.number(allFlags)
	h := Head{IsPartial: flags&isPartial != 0, HasSHA256: flags&hasSHA256 != 0, HasOneChecksum: flags&hasOneChecksum != 0, HasDigests: flags&hasDigests != 0}
	h.Size = r.number(tarstream.MaxTotalSize)
	h.landmark.at = r.number(h.Size)
	h.landmark.bytes = r.text(min(maxLandmarkSize, h.Size-h.landmark.at))
	h.Version = r.text(maxVersionSize)
	if h.IsPartial {
		h.checksum = piece.Checksum{CRC: uint32(r.number(math.MaxUint32)), Size: uint32(r.number(math.MaxUint32))}
	} else {
		h.Trailer = r.number(tarstream.MaxTotalSize)
	}
	if h.HasSHA256 && !h.IsPartial {
		h.SHA256 = [sha256.Size]byte(r.bytes(sha256.Size))
	}
	before := r.index.Head
	if before.Size > 0 && (h.Size != before.Size || h.HasSHA256 != before.HasSHA256 || h.HasDigests != before.HasDigests) {
		r.failed = true
	}
	r.index.Head = h
}

// readEntries reads count entries. Their end offsets in the tarball are stored
// as multiples of unit bytes.
func (r *tableReader) readEntries(count, unit int64) {
	x := &r.index
	for ; count > 0 && !r.failed; count-- {
		last := lastOf(x.Entries)
		var e Entry
		e.Kind, e.Size = tarstream.Kind(r.number(int64(tarstream.Metadata))), r.number(tarstream.MaxEntrySize)
		e.Offset, e.End = last.End, last.End+r.number(min(tarstream.MaxTotalSize, maxInflation*x.Size)-last.End)
		e.end = min(last.end+unit*r.number((x.Size-last.end+unit-1)/unit), x.Size)
		name, link := r.number(tarstream.MaxPath), r.number(tarstream.MaxPath)
		e.Name = string(r.take(name))
		e.Link = string(r.take(link))
		if x.HasDigests {
			e.Mode = fs.FileMode(r.number(int64(fs.ModePerm)))
			e.ModTime = r.time()
			e.Digest = Digest(r.take(int64(len(e.Digest))))
		}
		r.names += name + link
		r.failed = r.failed || r.names > tarstream.MaxNames || e.End-e.Offset < max(name+link, tarBlockSize)
		x.Entries = append(x.Entries, e)
	}
}

func (r *tableReader) readPoints(count int64) {
	x := &r.index
	for ; count > 0 && !r.failed; count-- {
		p := lastOf(x.points)
		p.bit += r.number(8*x.Size - 1 - p.bit)
		p.offset += r.number(x.EntriesEnd() - p.offset)
		p.window = r.bytes(r.number(2 * inflate.WindowSize))
		r.windows += int64(len(p.window))
		x.points = append(x.points, p)
		r.failed = r.failed || r.windows > MaxSize || p.bit < int64(len(x.points))*minSpacing || unpackWindow(p.window) == nil
	}
}

// isConsistent reports whether the fields of an index agree with each other.
func (x *Index) isConsistent() bool {
	const shortestEndMarker = 1024
	switch {
	case x.Size == 0, !x.hasItsStates(), !x.HasDigests && !x.hasAllCells(), x.HasDigests && x.landmark.bytes == "":
		return false
	case x.IsPartial:
		return len(x.points) > 0
	}
	return x.Trailer >= shortestEndMarker && x.Trailer <= tarstream.MaxTotalSize
}

// hasItsStates reports whether the index has the hash state of every cell that
// a read may need.
func (x *Index) hasItsStates() bool {
	states := int64(len(x.states))
	switch {
	case !x.HasSHA256:
		return states == 0
	case x.IsPartial:
		return states >= cellsIn(max(lastOf(x.Entries).end, lastOf(x.points).bit/8+1))
	}
	return states == cellsIn(x.Size)-1
}

func (r *tableReader) isAtTheEnd() bool {
	_, err := r.in.ReadByte()
	return !r.failed && err == io.EOF
}

func (r *tableReader) number(most int64) int64 {
	n, err := binary.ReadUvarint(r.in)
	r.failed = r.failed || err != nil || most < 0 || n > uint64(most)
	if r.failed {
		return 0
	}
	return int64(n)
}

func (r *tableReader) time() time.Time {
	nanoseconds := r.number(int64(time.Second) - 1)
	seconds, err := binary.ReadVarint(r.in)
	r.failed = r.failed || err != nil
	return time.Unix(seconds, nanoseconds)
}

func (r *tableReader) text(most int64) string { return string(r.bytes(r.number(most))) }

func (r *tableReader) bytes(n int64) []byte { return slices.Clone(r.take(n)) }

// take returns the next n bytes, which are valid until the next call.
func (r *tableReader) take(n int64) []byte {
	r.scratch = slices.Grow(r.scratch[:0], int(n))[:n]
	_, err := io.ReadFull(r.in, r.scratch)
	r.failed = r.failed || err != nil
	return r.scratch
}
