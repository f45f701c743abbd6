package index

import (
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"
)

const gzipTrailerSize = 8

// ErrMismatch is the cause when a fetched byte is not the one that was indexed.
var ErrMismatch = errors.New("the input differs from the tarball that the index describes")

// Landmarks returns the ranges by which a file of the right size is recognised. With all
// of the SHA-256, those are the first cell and the last.
func (x *Index) Landmarks() []Range {
	if x.hasAllCells() {
		return []Range{x.checkable(Range{0, 1}), x.checkable(Range{max(0, x.Size-gzipTrailerSize), x.Size})}
	}
	return []Range{{x.landmark.at, x.landmark.at + int64(len(x.landmark.bytes))}}
}

func (x *Index) hasAllCells() bool { return x.HasSHA256 && !x.IsPartial }

// CheckLandmarks fails with ErrMismatch unless in has the tarball's bytes of [Index.Landmarks].
func (x *Index) CheckLandmarks(in io.Reader) error {
	if !x.hasAllCells() {
		found, err := io.ReadAll(in)
		if err == nil && string(found) != x.landmark.bytes {
			return ErrMismatch
		}
		return err
	}
	for _, r := range x.Landmarks() {
		if _, err := io.Copy(io.Discard, x.readChecked(in, r)); err != nil {
			return err
		}
	}
	return nil
}

// CheckVersion judges a file that has the size and the landmarks, by its ETag or date, which
// may be "". It reports whether that must be the indexed tarball even where it is not read.
//
// gzip's checksum shows as much if there is only one. A reading that goes on from a
// partial index would learn that too late, so for that a new version is a mismatch too.
func (x *Index) CheckVersion(version string) (isProved bool, err error) {
	isSame := version != "" && version == x.Version
	isOther := version != "" && x.Version != "" && !isSame
	isProved = x.HasOneChecksum || isSame
	if isOther && !x.hasAllCells() || x.IsPartial && !isProved {
		return false, ErrMismatch
	}
	return isProved, nil
}

// ID returns a word that all complete indexes of one tarball have in common.
func (x *Index) ID() string {
	if !x.HasDigests {
		return fmt.Sprintf("%x", x.SHA256[:8])
	}
	return fmt.Sprintf("%016x", xxh3.HashStringSeed(x.landmark.bytes, uint64(x.Size)))
}
