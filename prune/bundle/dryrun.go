package bundle

import (
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
)

// tryMaxSize makes a dry run fail if the result would exceed MaxSize. The size of an archive is
// known only after packing, so it packs the bundle and discards the output.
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
	nowhere := pipeline.Destination{Writer: io.Discard, WriteOptions: p.destination.WriteOptions}
	nowhere.Format = p.format
	return p.write(ctx, nowhere)
}
