package index

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/zeebo/xxh3"
)

const gzipTrailerSize = 8

// ErrMismatch is the cause when fetched bytes differ from the indexed tarball.
var ErrMismatch = errors.New("the input differs from the tarball that the index describes")

// Landmarks returns the ranges to fetch in order to recognise the tarball, once
// its size has matched. For a complete index with a SHA-256, they are the first
// cell and the last.
func (x *Index) Landmarks() []Range {
	if x.hasAllCells() {
		return []Range{x.checkable(Range{End: 1}), x.checkable(Range{Start: max(0, x.Size-gzipTrailerSize), End: x.Size})}
	}
	return []Range{{Start: x.landmark.at, End: x.landmark.at + int64(len(x.landmark.bytes))}}
}

func (x *Index) hasAllCells() bool { return x.HasSHA256 && !x.IsPartial }

// CheckLandmarks reads the ranges of [Index.Landmarks] from in, and fails with
// ErrMismatch if they differ from the indexed tarball. It reports whether one
// gzip checksum covers all indexed entries.
func (x *Index) CheckLandmarks(in io.Reader) (hasOneChecksum bool, err error) {
	if !x.hasAllCells() {
		found, err := io.ReadAll(in)
		if err == nil && string(found) != x.landmark.bytes {
			return false, ErrMismatch
		}
		return x.HasOneChecksum, err
	}
	var end []byte
	for _, r := range x.Landmarks() {
		if end, err = io.ReadAll(x.readChecked(in, r)); err != nil {
			return false, err
		}
	}
	if x.HasDigests || len(end) < gzipTrailerSize {
		return x.HasOneChecksum, nil
	}
	// Format 1 does not record the number of members. But the trailer has the length of the
	// last member, which is that of the whole tar only if there is no other.
	return binary.LittleEndian.Uint32(end[len(end)-4:]) == uint32(x.EntriesEnd()+x.Trailer), nil
}

// Version returns the value of Head.Version for a tarball at a URL. validator
// is its ETag or date. Only a strong ETag identifies a version, and only
// together with its URL, because many servers derive the ETag from just a
// file's size and time. The URL is hashed, since its query may hold a secret.
func Version(url, validator string) string {
	if !strings.HasPrefix(validator, `"`) {
		return validator
	}
	return fmt.Sprintf("%s\n%x", validator, sha256.Sum256([]byte(url)))
}

// HasVersion reports whether the index was made from the same URL with the same strong ETag.
func (x *Index) HasVersion(version string) bool {
	return version == x.Version && strings.Contains(version, "\n")
}

// HasOtherVersion reports whether the index was made from a tarball with another ETag or date.
func (x *Index) HasOtherVersion(version string) bool {
	now, _, _ := strings.Cut(version, "\n")
	then, _, _ := strings.Cut(x.Version, "\n")
	return now != "" && then != "" && now != then
}

// ID returns 16 hex digits that identify the indexed tarball.
func (x *Index) ID() string {
	if !x.HasDigests {
		return fmt.Sprintf("%x", x.SHA256[:8])
	}
	return fmt.Sprintf("%016x", xxh3.HashStringSeed(x.landmark.bytes, uint64(x.Size)))
}
