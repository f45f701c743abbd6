package fetch

import (
	"context"
	"errors"
	"io"
	"slices"
)

// Ranges reads the given ranges one after the other. The caller must check the
// bytes, since no reading of the whole file will.
func (f *File) Ranges(ctx context.Context, ranges []Range) io.ReadCloser {
	return f.newWindow(ctx, slices.Clone(ranges))
}

// HasSize reports whether the file has the given size, and fails with
// ErrNoRanges if it cannot be read in ranges.
func (f *File) HasSize(ctx context.Context, size int64) (bool, error) {
	b := &body{file: f, ctx: ctx, end: 1, needRange: true, budget: retryBudget{client: f.client}}
	defer b.hangUp()
	_, err := io.ReadFull(b, make([]byte, 1))
	if errors.Is(err, ErrNoRanges) && f.Size() != unknown && f.Size() != size {
		return false, nil
	}
	return f.Size() == size, err
}
