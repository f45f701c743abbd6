package archive

import (
	"context"

	"github.com/rocm-prune/rocm-prune/archive/internal/index"
)

// Prove returns nil if the source is the tarball that the index describes, even in the parts that
// are not read. Proof is the size and the trailer of a gzip file with one member, or else the
// same URL with the same strong ETag. A partial index that ends in gzip's first member needs
// neither, since a reading checks that member's CRC at its end.
//
// Without proof, the error is [ErrIndexMismatch], [ErrIndexUnproved], [ErrNoRanges] or that of
// the source.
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

// readLandmarks is index.CheckLandmarks for ranges that open yields.
func readLandmarks(ctx context.Context, x *index.Index, open rangeOpener) (hasOneChecksum bool, err error) {
	in := open(ctx, x.Landmarks())
	defer in.Close()
	return x.CheckLandmarks(in)
}
