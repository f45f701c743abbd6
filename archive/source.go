package archive

import (
	"context"
	"io"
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
}

// A RangeSource can be read again, and perhaps in parts.
type RangeSource interface {
	Source

	// Probe finds out what the source can do.
	Probe(ctx context.Context) (Probe, error)

	// Ranges reads the given ranges one after the other. Several calls may run at once.
	Ranges(ctx context.Context, ranges []Range) io.ReadCloser
}

// A Range is the bytes from Start up to, but without, End.
type Range struct{ Start, End int64 }

// A Probe is what a RangeSource can do.
type Probe struct {
	Size       int64 // -1 if it is not known
	HasRanges  bool  // Ranges works
	HasVersion bool  // a change between two ranges would be noticed, as by a strong ETag
}
