package codec

import (
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// An inputError marks a failure to read the input, so that it is not mistaken
// for corrupt data after it has passed through a library's decoder.
type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// An explainedDecoder puts a library's errors into words for a user.
type explainedDecoder struct {
	decoder io.Reader
	format  string
}

func (r *explainedDecoder) Read(p []byte) (int, error) {
	n, err := r.decoder.Read(p)
	_, fromInput := errors.AsType[inputError](err)
	switch {
	case err == nil, err == io.EOF, fromInput:
		return n, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return n, fault.Cut()
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return n, windowTooLarge(r.format)
	}
	return n, fault.Damaged("the input has damaged %s data: %w", r.format, err)
}

func windowTooLarge(format string) error {
	return fault.PastLimit("2 GiB for a "+format+" window").WithHint("decompress it with %s, and pipe the tar in", format)
}
