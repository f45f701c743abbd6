package archive

import (
	"encoding/hex"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/index"
)

// MaxIndexSize is the limit on the bytes of a stored index.
const MaxIndexSize = index.MaxSize

// An Index lists the entries of one gzip tarball, where decoding can start for each, and
// hashes that prove what is fetched. Get one from [Summary] or [ParseIndex].
type Index struct{ index *index.Index }

// ParseIndex reads what [Index.MarshalBinary] or an IndexLog got, in this or an earlier release.
func ParseIndex(data []byte) (*Index, error) {
	x, err := index.Decode(data)
	if err != nil {
		return nil, err
	}
	return &Index{x}, nil
}

// MarshalBinary returns the index as a file.
func (x *Index) MarshalBinary() ([]byte, error) { return x.index.Encode() }

// IsPartial reports whether the index ends early, as the IndexLog of a stopped reading does.
func (x *Index) IsPartial() bool { return x.index.IsPartial }

// HasSHA256 reports whether a reading with this index can tell the tarball's SHA-256.
func (x *Index) HasSHA256() bool { return x.index.HasSHA256 }

// SHA256 returns the digest of the tarball in hex, or "" if the index lacks it or is partial.
func (x *Index) SHA256() string {
	if !x.index.HasSHA256 || x.index.IsPartial {
		return ""
	}
	return hex.EncodeToString(x.index.SHA256[:])
}

// ID returns 16 hex digits that tell the complete indexes of different tarballs apart.
func (x *Index) ID() string { return x.index.ID() }

// Header returns the header of an entry whose Info has a ContentHash. With that and a file of
// the same hash, the entry can be made without fetching it.
func (x *Index) Header(info Info) Header {
	h := Header{Info: info}
	if e := x.index.At(info.Offset); e != nil {
		h.Mode, h.ModTime = e.Mode, e.ModTime
	}
	return h
}

// A ContentHash is the XXH3-128 of an entry's content. It finds damage, not forgery. The zero
// ContentHash means that none is known.
type ContentHash [16]byte

// HashContent returns the hash of all that r has.
func HashContent(r io.Reader) (ContentHash, error) {
	digest, err := index.DigestOf(r)
	return ContentHash(digest), err
}

// HasContentHashes is false for an index of format 1, by which no file can be reused.
func (x *Index) HasContentHashes() bool { return x.index.HasDigests }

// IndexPeekSize is how much of the start of a file [PeekIndex] needs.
const IndexPeekSize = index.PeekSize

// PeekIndex lets a caller refuse a file before loading it. It fails if the start of the file is
// not that of an index. Otherwise it returns the size of the indexed tarball, or zero if the
// start does not tell.
func PeekIndex(start []byte) (tarballSize int64, err error) { return index.Peek(start) }
