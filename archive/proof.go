package archive

import (
	"context"
	"io"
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
	server, isRemote := source.(*remote)
	if isRemote && server.proved == x {
		return nil
	}
	if err := x.prove(ctx, ranged); err != nil {
		return err
	}
	if isRemote {
		server.proved = x
	}
	return nil
}

func (x *Index) prove(ctx context.Context, source RangeSource) error {
	probe, err := source.Probe(ctx)
	switch {
	case err != nil:
		return err
	case probe.Size >= 0 && probe.Size != x.index.Size:
		return ErrIndexMismatch
	case !probe.HasRanges || probe.Size < 0:
		return ErrNoRanges
	}
	landmarks := x.openLandmarks(ctx, source)
	defer landmarks.Close()
	hasOneChecksum, err := x.index.CheckLandmarks(landmarks)
	switch {
	case err != nil:
		return err
	case hasOneChecksum, x.index.HasVersion(source.version()):
		return nil
	case x.index.HasOtherVersion(source.version()) && (x.IsPartial() || !x.HasSHA256()):
		return ErrIndexMismatch
	}
	return ErrIndexUnproved
}

// openLandmarks reads the few bytes that identify the tarball. Where ranges do not
// work, it fails, since a whole download for them would double the run's cost.
func (x *Index) openLandmarks(ctx context.Context, source RangeSource) io.ReadCloser {
	if server, ok := source.(*remote); ok {
		return server.AnyVersion().Queue(ctx, x.index.Landmarks()...)
	}
	return source.checkedRanges(ctx, x.index.Landmarks())
}
