// Package index lets a run read only those parts of a gzip tarball that it lacks.
//
// As in zlib's zran, an [Index] has restart points: deflate blocks, each with the
// window before it. It also lists every entry, so that a run knows what it wants
// before it fetches anything (span.go). What is fetched is proved by the digest of each
// entry's content (digest.go), or byte for byte by the tarball's SHA-256 (cells.go).
//
// An index can be written while it is being made (build.go). If that stops, it is
// partial, and a later reading goes on from its last point. docs/formats.md has the format.
package index

import (
	"cmp"
	"crypto/sha256"
	"io/fs"
	"slices"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// An Index describes one tarball, or its start.
type Index struct {
	Head
	Entries []Entry

	states [][sha256.Size]byte // of the SHA-256, after each cell but the last
	points []point
}

// A Head is what an index says of the tarball as a whole.
type Head struct {
	Size       int64
	IsPartial  bool
	HasDigests bool // its entries have those, and modes and times; format 1 has none
	HasSHA256  bool // it has the states, and unless it is partial, the digest

	// HasOneChecksum says that a single gzip member holds all that is indexed. Where that
	// is not enough to recognise the tarball, Version is set: see [Version].
	HasOneChecksum bool
	Version        string

	SHA256  [sha256.Size]byte
	Trailer int64 // length of the tar's end marker

	landmark landmark
	checksum piece.Checksum // of a partial index: that of the member up to the last point
}

// A landmark is a few bytes by which a tarball is recognised: gzip's trailer, or for a
// partial index, those at its last point.
type landmark struct {
	at    int64
	bytes string
}

// An Entry is one of the tar's.
type Entry struct {
	tarstream.Info
	Mode    fs.FileMode
	ModTime time.Time
	Digest  Digest
	end     int64 // the tarball's bytes before this one are enough to decode it
}

// Describes reports whether a header is the one that e lists.
func (x *Index) Describes(e *Entry, header *tarstream.Entry) bool {
	return e.Info == header.Info && (!x.HasDigests || e.Mode == header.Mode && e.ModTime.Equal(header.ModTime))
}

// At returns the entry at an offset, or nil.
func (x *Index) At(offset int64) *Entry {
	i, found := slices.BinarySearchFunc(x.Entries, offset, func(e Entry, offset int64) int { return cmp.Compare(e.Offset, offset) })
	if !found {
		return nil
	}
	return &x.Entries[i]
}

// EntriesEnd returns where the last entry ends in the tar.
func (x *Index) EntriesEnd() int64 {
	if len(x.Entries) == 0 {
		return 0
	}
	return x.Entries[len(x.Entries)-1].End
}

// A point is a block from which decoding can start.
type point struct {
	bit, offset int64
	window      []byte // see packWindow
}
