// Package codec finds, decodes and encodes the compression around a tar.
package codec

import (
	"context"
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

// An Encoder compresses a tar. Its output does not depend on its threads.
type Encoder interface {
	// Write takes data that lies at offset in the input's tar, or is piece.Made.
	Write(data []byte, offset int64) error

	// Flush writes all that has been given, but no trailer.
	Flush() error

	// Close ends the stream.
	Close() error

	// Stop waits for the threads, and writes nothing more. It must always be called.
	Stop()
}

// NewEncoder returns the Encoder of a format. A level of zero is the default. For
// gzip that is to splice, and then the Splicer is returned too, to be given a source.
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
		return &plainEncoder{out: out}, nil, nil
	}
}
