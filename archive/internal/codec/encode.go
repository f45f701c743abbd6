// Package codec detects, decodes and encodes the compression around a tar.
// Start with [Decode] and [NewEncoder].
package codec

import (
	"context"
	"fmt"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/deflate"
)

// A Format is a way to compress a tar.
type Format string

// The formats.
const (
	Tar  Format = "tar"
	Gzip Format = "gz"
	Zstd Format = "zst"
	XZ   Format = "xz"
)

// Signature returns the bytes that an Encoder of the format writes first.
func (f Format) Signature() string {
	switch f {
	case Gzip:
		return gzipHeader
	case Zstd:
		return zstdMagic
	case XZ:
		return xzMagic
	default:
		return ""
	}
}

// An Encoder compresses a tar. Its output does not depend on the number of
// threads.
type Encoder interface {
	// Write compresses data. offset is its position in the input's tar, or
	// piece.Made if it is not from the input.
	Write(data []byte, offset int64) error

	// Flush writes all that has been given, but no trailer.
	Flush() error

	// Close ends the stream.
	Close() error

	// Stop waits for the threads, and writes nothing more. It must always be called.
	Stop()
}

// NewEncoder returns the Encoder of a compressed format. A level of zero means the
// default. For gzip the default is to splice, and the Splicer is then returned
// too, so that the caller can set its source.
func NewEncoder(ctx context.Context, out io.Writer, format Format, level, threads int) (Encoder, *deflate.Splicer, error) {
	switch format {
	case Gzip:
		e := newGzipEncoder(ctx, out, level, threads)
		if level == 0 {
			return e, e.splicer, nil
		}
		return e, nil, nil
	case Zstd:
		e, err := newZstdEncoder(out, level, threads)
		return e, nil, err
	case XZ:
		return newXZEncoder(ctx, out, level, threads), nil, nil
	default:
		return nil, nil, fmt.Errorf("%q is no compression", format)
	}
}
