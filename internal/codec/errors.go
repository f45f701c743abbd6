package codec

import (
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/inflate"
)

// A blamingReader says of a library's errors that the data is damaged, unless
// they came from reading the input.
type blamingReader struct {
	decoder io.Reader
	format  string
}

func (r *blamingReader) Read(p []byte) (int, error) {
	n, err := r.decoder.Read(p)
	switch {
	case err == nil, err == io.EOF, errors.Is(err, io.ErrUnexpectedEOF), fault.Hint(err) != "", errors.Is(err, context.Canceled):
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		err = windowTooLarge(r.format)
	default:
		err = fault.Failed("the input has damaged %s data: %w", r.format, err).WithHint("download it again")
	}
	return n, err
}

// Explain gives a decoder's bare error its cause and remedy.
func Explain(err error) error {
	switch {
	case fault.Hint(err) != "":
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault.Failed("the input is cut short: it ends before the archive does").
			WithHint("download it again; given the URL itself, rocm-prune resumes a broken transfer")
	case errors.Is(err, inflate.ErrCorrupt):
		return fault.Failed("the input has %w", err).WithHint("download it again")
	}
	return err
}

func windowTooLarge(format string) error {
	return fault.Failed("the input is past the limit of 2 GiB for a %s window", format).
		WithHint("decompress it with %s, and pipe the tar in", format)
}
