// Package source gives a file, a URL and a stream one face.
package source

import (
	"context"
	"io"
	"net/url"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// A Source is where an archive comes from. Cancelling a context interrupts the
// readers that were opened with it.
type Source interface {
	// Name is safe to show and to store.
	Name() string

	// Size is -1 while it is not known.
	Size() int64

	// Open reads from the start. Only a [Seekable] can do that twice.
	Open(ctx context.Context) io.ReadCloser

	// Confirm makes sure that what was read is one version of the archive. A
	// caller whose checksum shows as much can skip it.
	Confirm(ctx context.Context) error

	Close()
}

// A Seekable source can be read again, and in ranges.
type Seekable interface {
	Source

	// HasSize fails with fetch.ErrNoRanges if Ranges will not work after all.
	HasSize(ctx context.Context, size int64) (bool, error)

	// Ranges reads the given ranges one after the other.
	Ranges(ctx context.Context, ranges []fetch.Range) io.ReadCloser
}

type remote struct {
	*fetch.File
	name string
}

// Remote returns the source at a URL.
func Remote(client *fetch.Client, u *url.URL) Seekable {
	return remote{client.File(u), fetch.Redact(u)}
}

func (r remote) Name() string { return r.name }
func (r remote) Close()       {}
