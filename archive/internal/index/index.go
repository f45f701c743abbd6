package index

import (
	"cmp"
	"crypto/sha256"
	"io/fs"
	"sort"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// An Index describes one tarball, or its start.
type Index struct {
	Head
	Entries []Entry

	states [][sha256.Size]byte // the SHA-256's intermediate state after each cell but the last
	points []point
}

// A Head is what an index says of the tarball as a whole.
type Head struct {
	Size       int64
	IsPartial  bool
	HasDigests bool // entries have digests, modes and times; false in format 1
	HasSHA256  bool // states is filled in, and so is SHA256 unless the index is partial

	// HasOneChecksum says that a single gzip member holds everything that is
	// indexed, so its CRC identifies the tarball. Otherwise the tarball is
	// identified by Version: see [Version].
	HasOneChecksum bool
	Version        string

	SHA256  [sha256.Size]byte
	Trailer int64 // length of the tar's end marker

	landmark landmark
	checksum piece.Checksum // in a partial index, the checksum of the gzip member up to the last point
}

// A landmark is a few bytes at a known offset that identify a tarball: gzip's
// trailer or, for a partial index, the bytes at its last point.
type landmark struct {
	at    int64
	bytes string
}

// An Entry describes one entry of the tar.
type Entry struct {
	tarstream.Info
	Mode    fs.FileMode
	ModTime time.Time
	Digest  Digest
	end     int64 // the offset in the compressed tarball up to which bytes are needed to decode the entry
}

// Describes reports whether header matches the index's entry e.
func (x *Index) Describes(e *Entry, header *tarstream.Entry) bool {
	return e.Info == header.Info && (!x.HasDigests || e.Mode == header.Mode && e.ModTime.Equal(header.ModTime))
}

// At returns the entry at an offset, or nil.
func (x *Index) At(offset int64) *Entry {
	i, found := sort.Find(len(x.Entries), func(i int) int { return cmp.Compare(offset, x.Entries[i].Offset) })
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
