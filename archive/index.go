package archive

import (
	"encoding/hex"

	"github.com/rocm-prune/rocm-prune/archive/internal/index"
)

// MaxIndexSize is the limit on the bytes of a stored index.
const MaxIndexSize = index.MaxSize

// An Index lists the entries of one gzip tarball, the points where decoding can
// start, and hashes that verify the fetched bytes. Get an Index from [Summary]
// or [ParseIndex].
type Index struct{ index *index.Index }

// ParseIndex parses the output of [Index.MarshalBinary], or the bytes written
// to an IndexLog. It also accepts the formats of earlier releases.
func ParseIndex(data []byte) (*Index, error) {
	x, err := index.Decode(data)
	if err != nil {
		return nil, err
	}
	return &Index{x}, nil
}

// MarshalBinary returns the index as a file.
func (x *Index) MarshalBinary() ([]byte, error) { return x.index.Encode() }

// IsPartial reports whether the index covers only the start of the tarball, as
// the IndexLog of an interrupted read does.
func (x *Index) IsPartial() bool { return x.index.IsPartial }

// HasSHA256 reports whether a Reader that uses this index can report the
// tarball's SHA-256.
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

// A ContentHash is the XXH3-128 of an entry's content. It finds damage, not forgery. The zero
// ContentHash means that none is known.
type ContentHash [16]byte

// HasContentHashes reports whether files on disk can be matched to the index's
// entries. It is false for an index of format 1.
func (x *Index) HasContentHashes() bool { return x.index.HasDigests }

// IndexPeekSize is how much of the start of a file [PeekIndex] needs.
const IndexPeekSize = index.PeekSize

// PeekIndex lets a caller refuse a file before loading it. It fails if the start of the file is
// not that of an index. Otherwise it returns the size of the indexed tarball, or zero if the
// start does not tell.
func PeekIndex(start []byte) (tarballSize int64, err error) { return index.Peek(start) }
