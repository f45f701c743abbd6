package fetch

import (
	"context"
	"errors"
	"io"
	"slices"
)

// ErrNoRanges is the cause when a server answers a request for a range with the whole file,
// or answers only plain requests.
var ErrNoRanges = errors.New("the source does not serve byte ranges")

// A Range is the bytes from Start up to, but without, End.
type Range struct{ Start, End int64 }

// A Probe is what the server of a File can do.
type Probe struct {
	Size       int64 // -1 if it is not known
	HasRanges  bool
	HasVersion bool   // the server sends a strong ETag
	Start      string // the file's first two bytes, if HasRanges
}

// Ranges reads the given ranges one after the other. The caller must check the bytes,
// or call Confirm.
//
// If requests for ranges fail, or are clearly slower than a plain download would
// be, it reads the whole file instead, and skips what lies between them.
func (f *File) Ranges(ctx context.Context, ranges []Range) io.ReadCloser {
	f.readInParts.Store(true)
	return f.newStream(ctx, slices.DeleteFunc(slices.Clone(ranges), func(r Range) bool { return r.Start == r.End }))
}

// Probe requests the first two bytes, to learn what the server supports. The
// result is cached.
func (f *File) Probe(ctx context.Context) (Probe, error) {
	if earlier := f.probe.Load(); earlier != nil {
		return *earlier, nil
	}
	start := make([]byte, 2)
	queue := f.newQueue(ctx, Range{End: int64(len(start))})
	defer queue.Close()
	_, err := io.ReadFull(queue, start)
	if err != nil && !errors.Is(err, ErrNoRanges) {
		return Probe{}, err
	}
	if !f.hasAnswered() { // only plain requests are answered, and their reply has the size
		plain, err := f.connectPlain(ctx)
		if plain.hangUp(); err != nil {
			return Probe{}, f.failed(err)
		}
	}
	known := f.known()
	probe := Probe{Size: known.size, HasRanges: err == nil, HasVersion: known.isStrong(), Start: string(start)}
	f.probe.Store(&probe)
	return probe, nil
}

// OffersRanges reports whether the replies so far have shown or claimed that Ranges works.
func (f *File) OffersRanges() bool {
	if probe := f.probe.Load(); probe != nil {
		return probe.HasRanges
	}
	return f.offersRanges.Load()
}
