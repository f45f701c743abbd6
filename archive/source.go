package archive

import (
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// A Source is where an archive comes from. [OpenFile], [OpenURL] and [Stream] make one.
// Cancelling a context interrupts the readers that were opened with it.
type Source interface {
	// Name is for messages, and so has no secret in it.
	Name() string

	// Size is -1 while it is not known. It is asked from another goroutine.
	Size() int64

	// Open reads from the start. Only a [RangeSource] must be able to do that twice.
	Open(ctx context.Context) io.ReadCloser

	// Confirm verifies that all bytes read came from one version of the archive.
	// A Reader skips it if a checksum already shows that.
	Confirm(ctx context.Context) error

	// Close must be called by the creator of the Source. A Reader does not call
	// it.
	Close()

	// client returns what downloads the source, or nil if the source is local.
	client() *fetch.Client
}

// A RangeSource can be read again, and perhaps in parts.
type RangeSource interface {
	Source

	// Probe finds out what the source can do.
	Probe(ctx context.Context) (Probe, error)

	// Ranges reads the given ranges one after the other. Several calls may run at once.
	Ranges(ctx context.Context, ranges []Range) io.ReadCloser

	// checkedRanges is Ranges for a caller that verifies every byte itself, so
	// that a server need not show that its replies are of one version.
	checkedRanges(ctx context.Context, ranges []Range) io.ReadCloser

	// openRest reads from an offset to the end. isCheckedByCRC says that gzip's
	// CRC will detect a changed file, so the source need not.
	openRest(ctx context.Context, from int64, isCheckedByCRC bool) io.ReadCloser

	// version returns the source's [index.Version], or "".
	version() string

	// offersRanges reports whether the source is known to support ranges. It
	// makes no request, since the source may be unreachable by now.
	offersRanges() bool
}

// A Range is the bytes from its Start up to, but without, its End.
type Range = fetch.Range

// A Probe is what a RangeSource can do. Its fields are:
//
//	Size       int64  // -1 if it is not known
//	HasRanges  bool   // Ranges works
//	HasVersion bool   // a change between two ranges would be noticed, as by a strong ETag
//	Start      string // the first two bytes, if HasRanges
type Probe = fetch.Probe
