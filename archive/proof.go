package archive

import (
	"context"

	"github.com/rocm-prune/rocm-prune/archive/internal/index"
)

// Prove returns nil if the source is the tarball that the index describes,
// including the parts that will not be read. The size must match. So must the
// gzip trailer if the file has one gzip member, or else the URL and its strong
// ETag. A partial index that ends within the first gzip member needs neither,
// since the Reader checks that member's CRC when it gets there.
//
// Otherwise the error is [ErrIndexMismatch], [ErrIndexUnproved], [ErrNoRanges]
// or an error of the source.
func (x *Index) Prove(ctx context.Context, source Source) error {
	ranged, ok := source.(RangeSource)
	if !ok {
		return ErrNoRanges
	}
	probe, err := ranged.Probe(ctx)
	switch {
	case err != nil:
		return err
	case probe.Size >= 0 && probe.Size != x.index.Size:
		return ErrIndexMismatch
	case !probe.HasRanges || probe.Size < 0:
		return ErrNoRanges
	}
	transport := transportOf(source)
	hasOneChecksum, err := transport.checkLandmarks(ctx, x.index)
	switch {
	case err != nil:
		return err
	case hasOneChecksum, x.index.HasVersion(transport.version()):
		return nil
	case x.index.HasOtherVersion(transport.version()) && (x.IsPartial() || !x.HasSHA256()):
		return ErrIndexMismatch
	}
	return ErrIndexUnproved
}

// readLandmarks fetches the index's landmark ranges with open, and checks them.
func readLandmarks(ctx context.Context, x *index.Index, open rangeOpener) (hasOneChecksum bool, err error) {
	in := open(ctx, x.Landmarks())
	defer in.Close()
	return x.CheckLandmarks(in)
}
