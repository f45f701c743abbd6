package bundle

import (
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/sink"
)

// tryMaxSize does for a dry run what writing would: it fails if the result is too large.
// Only packing tells the size of an archive, so that is done, into nothing.
func (p *packer) tryMaxSize(ctx context.Context) error {
	if p.MaxSize == 0 {
		return nil
	}
	if p.Directory != "" {
		if p.report.Bytes > p.MaxSize {
			return &archive.SizeError{Limit: p.MaxSize}
		}
		return nil
	}
	nowhere := &sink.Destination{Writer: io.Discard, WriteOptions: p.destination.WriteOptions}
	nowhere.Format = p.format
	return p.write(ctx, nowhere)
}
