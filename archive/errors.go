package archive

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/rocm-prune/rocm-prune/archive/internal/index"
	"github.com/rocm-prune/rocm-prune/archive/internal/seek"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// The kinds of error, for errors.Is.
var (
	// ErrUsage marks an invalid call, such as a level that the format lacks.
	ErrUsage = fault.ErrUsage

	// ErrDamaged is an input that is cut short, fails a checksum, or is no tar.
	ErrDamaged = fault.ErrDamaged

	// ErrLimit is an input with more entries, or longer names, than any real
	// archive has.
	ErrLimit = fault.ErrLimit

	// ErrEntry is an entry that the destination cannot hold, such as ../x in a directory.
	ErrEntry = fault.ErrEntry

	// ErrNoRoom is a destination whose disk is full.
	ErrNoRoom = fault.ErrNoRoom

	// ErrGaveUp is a download whose retries have run out.
	ErrGaveUp = fetch.ErrGaveUp

	// ErrNoRanges is a source that can only be read whole, where an index needs ranges.
	ErrNoRanges = fetch.ErrNoRanges

	// ErrCannotSeek is a source that does not support ReadOptions.Seek. It can
	// still be read without Seek.
	ErrCannotSeek = errors.New("cannot seek in the input")

	// ErrMisled means that a seek landed in the wrong place, so the entries
	// yielded so far must be discarded. The input may be valid, and can be read
	// without Seek.
	ErrMisled = seek.ErrMisled

	// ErrIndexMismatch is a source that is not the tarball that its index describes.
	ErrIndexMismatch = index.ErrMismatch

	// ErrIndexUnproved is a source that may be the indexed tarball, but cannot be
	// verified to be.
	ErrIndexUnproved = errors.New("the input has several gzip members, and no URL and strong ETag show that it is the indexed tarball")

	// ErrIndexDamaged is a corrupt index file, which is safe to overwrite.
	ErrIndexDamaged = index.ErrDamaged
)

// A StatusError is an HTTP reply with an unexpected status. Its field Code has
// the status, and FromProxy tells whether the reply came from a proxy.
type StatusError = fetch.StatusError

// A DigestError is an input with another SHA-256 than was required.
type DigestError struct{ Got, Want string }

func (e *DigestError) Error() string {
	return fmt.Sprintf("the input's SHA-256 is %s, not %s", e.Got, e.Want)
}

// A SizeError reports that an output would exceed its MaxSize.
type SizeError struct{ Limit int64 }

func (e *SizeError) Error() string {
	return fmt.Sprintf("the output would be larger than its limit of %s bytes", humanize.Comma(e.Limit))
}

func checkSize(size, limit int64) error {
	if limit > 0 && size > limit {
		return &SizeError{limit}
	}
	return nil
}
