package archive

import (
	"context"
	"io"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/index"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// A transport is what a Reader needs of a source beyond the public interfaces.
// remote (url.go) implements it for HTTP, and local for every other source.
type transport interface {
	// version returns the source's [index.Version], or "".
	version() string

	// offersRanges reports whether the source is known to support ranges. It
	// makes no request, since the source may be unreachable by now.
	offersRanges() bool

	// firstBytes returns the first two bytes, which identify the format.
	firstBytes(ctx context.Context) (string, error)

	checkLandmarks(ctx context.Context, x *index.Index) (hasOneChecksum bool, err error)

	// indexedRanges reads ranges whose every byte an index will check.
	indexedRanges(ctx context.Context, ranges []fetch.Range) io.ReadCloser

	// openRest reads from an offset to the end. isCheckedByCRC says that gzip's
	// CRC will detect a changed file, so the transport need not.
	openRest(ctx context.Context, from int64, isCheckedByCRC bool) io.ReadCloser

	// queue reads from an offset onward. The caller must announce each range with
	// request before reading it.
	queue(ctx context.Context, from int64) (in io.ReadCloser, request func(fetch.Range))

	// arrived returns how many bytes have been received, and whether the source
	// has stalled. read is how many bytes the Reader has consumed.
	arrived(read int64) (bytes int64, isWaiting bool)

	// Link implements the method of seek.File.
	Link() (rate float64, delay time.Duration, connections int)
}

type rangeOpener func(context.Context, []fetch.Range) io.ReadCloser

func transportOf(source Source) transport {
	if server, ok := source.(*remote); ok {
		return server
	}
	ranged, _ := source.(RangeSource)
	return local{ranged}
}

// A local is the transport of a source that answers at once. Its RangeSource is nil for a stream.
type local struct{ RangeSource }

func (l local) version() string    { return "" }
func (l local) offersRanges() bool { return l.RangeSource != nil }

func (l local) arrived(read int64) (int64, bool) { return read, false }

func (l local) firstBytes(ctx context.Context) (string, error) {
	in := l.Ranges(ctx, []Range{{End: min(2, l.Size())}})
	defer in.Close()
	start, err := io.ReadAll(in)
	return string(start), err
}

func (l local) checkLandmarks(ctx context.Context, x *index.Index) (bool, error) {
	return readLandmarks(ctx, x, l.indexedRanges)
}

func (l local) indexedRanges(ctx context.Context, ranges []fetch.Range) io.ReadCloser {
	return l.Ranges(ctx, convertRanges[Range](ranges))
}

func (l local) openRest(ctx context.Context, from int64, _ bool) io.ReadCloser {
	return l.Ranges(ctx, []Range{{Start: from, End: l.Size()}})
}

func (l local) queue(ctx context.Context, from int64) (io.ReadCloser, func(fetch.Range)) {
	return l.openRest(ctx, from, false), func(fetch.Range) {}
}

func (l local) Link() (rate float64, delay time.Duration, connections int) {
	const decodingRate = 250e6 // bytes a second; a low estimate for a few cores
	return decodingRate, 0, fetch.DefaultConnections
}

// convertRanges converts between the public type of a range and the internal one.
func convertRanges[To, From Range | fetch.Range](ranges []From) []To {
	converted := make([]To, len(ranges))
	for i, r := range ranges {
		converted[i] = To(r)
	}
	return converted
}
