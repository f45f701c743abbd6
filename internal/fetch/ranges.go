package fetch

import (
	"context"
	"errors"
	"io"
	"slices"
)

// ErrNoRanges is the cause when a server answers a request for a range with the whole file.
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
func (f *File) Ranges(ctx context.Context, ranges []Range) io.ReadCloser {
	f.readInParts.Store(true)
	return f.newWindow(ctx, slices.Clone(ranges))
}

// A Queue reads ranges that the caller adds while reading, each with one
// request. Read returns io.EOF if it catches up with the added ranges.
//
// The governor does not limit a Queue: its rate depends on what the caller
// adds, so a trial would mean nothing. The caller uses [File.Link] to decide
// how far ahead to request.
type Queue struct{ *window }

// Queue returns an empty Queue. The caller must check the bytes, or call Confirm.
func (f *File) Queue(ctx context.Context) Queue {
	f.readInParts.Store(true)
	w := f.newWindow(ctx, nil)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isQueue = true
	return Queue{w}
}

// Add asks for a range of at most 32 MiB.
func (q Queue) Add(r Range) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.todo = append(q.todo, r)
	q.schedule()
}

// Probe requests the first two bytes, to learn what the server supports. The
// result is cached.
func (f *File) Probe(ctx context.Context) (Probe, error) {
	if earlier := f.probe.Load(); earlier != nil {
		return *earlier, nil
	}
	b := &body{file: f, ctx: ctx, end: 2, needRange: true}
	defer b.hangUp()
	start := make([]byte, b.end)
	_, err := io.ReadFull(b, start)
	if err != nil && !errors.Is(err, ErrNoRanges) {
		return Probe{}, err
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
