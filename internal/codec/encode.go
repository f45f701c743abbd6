package codec

import (
	"io"

	"github.com/rocm-prune/rocm-prune/internal/piece"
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

// NewEncoder returns the Encoder for any format but Zip, and the tap through
// which it wants to see the input. A level of zero is the default, which for gzip
// is to splice.
func NewEncoder(out io.Writer, format Format, level, threads int) (Encoder, piece.Tap, error) {
	blind := func(*piece.Piece, int64) {}
	switch format {
	case Gzip:
		e := newGzipEncoder(out, level, threads)
		if level == 0 {
			return e, e.splicer.Observe, nil
		}
		return e, blind, nil
	case Zstd:
		e, err := newZstdEncoder(out, level, threads)
		return e, blind, err
	case XZ:
		return newXZEncoder(out, level, threads), blind, nil
	default:
		return &plainEncoder{out: out}, blind, nil
	}
}
