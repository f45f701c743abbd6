package fetch

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
)

// Ranges reads the given ranges one after the other. The caller must check the
// bytes, since no reading of the whole file will.
func (f *File) Ranges(ctx context.Context, ranges []archive.Range) io.ReadCloser {
	return f.newWindow(ctx, slices.Clone(ranges), nil)
}

// Probe implements [archive.RangeSource]. It asks for the first byte.
func (f *File) Probe(ctx context.Context) (archive.Probe, error) {
	b := &body{file: f, ctx: ctx, end: 1, needRange: true, budget: retryBudget{client: f.client}}
	defer b.hangUp()
	_, err := io.ReadFull(b, make([]byte, 1))
	if err != nil && !errors.Is(err, archive.ErrNoRanges) {
		return archive.Probe{}, err
	}
	known := f.known()
	return archive.Probe{Size: known.size, HasRanges: err == nil, HasVersion: known.isStrong()}, nil
}
