package fetch

import (
	"context"
	"errors"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Queue reads ranges that the caller adds while reading, each with one
// request. Read returns io.EOF if it catches up with the added ranges.
//
// Unlike [File.Ranges], it never turns to a plain download, which would cost too
// much for a few small ranges. If that would still be faster, it fails with
// [ErrNoRanges] within seconds, and the caller can read the whole file instead.
//
// The governor does not limit a Queue: its rate depends on what the caller
// adds, so a trial would mean nothing. The caller uses [File.Link] to decide
// how far ahead to request.
type Queue struct {
	*window
	watch *watch
}

// Queue returns a Queue of the given ranges, which must be closed. The caller
// must check the bytes, or call Confirm.
func (f *File) Queue(ctx context.Context, ranges ...Range) *Queue {
	f.readInParts.Store(true)
	return f.newQueue(ctx, ranges...)
}

func (f *File) newQueue(ctx context.Context, ranges ...Range) *Queue {
	q := &Queue{window: f.newWindow(ctx, nil)}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.isQueue, q.todo = true, append(q.todo, ranges...)
	q.schedule()
	q.watch = f.startWatch(ctx, q)
	return q
}

// Add asks for a range of at most 32 MiB.
func (q *Queue) Add(r Range) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.todo = append(q.todo, r)
	q.schedule()
}

func (q *Queue) Read(p []byte) (int, error) {
	q.watch.waits.startWait()
	defer q.watch.waits.endWait()
	n, err := q.window.Read(p)
	if errors.Is(err, ErrGaveUp) && retryAfter(err) == 0 {
		plain, plainErr := q.file.AnyVersion().connectPlain(q.ctx)
		if plain.hangUp(); plainErr == nil {
			return n, q.rangesDoNotWork()
		}
	}
	return n, err
}

// Close cancels the running requests, and waits for them to end.
func (q *Queue) Close() error {
	q.watch.stop()
	return q.window.Close()
}

func (q *Queue) rangesDoNotWork() error {
	return q.file.failed(fault.New(ErrNoRanges, "requests for ranges fail or are very slow, unlike a plain request"))
}

// remaining cannot know what the caller will add, so it counts only what has been asked for.
func (q *Queue) remaining() (left, end int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, p := range q.parts {
		left += p.End - p.arrived
	}
	for _, r := range q.todo {
		left += r.End - r.Start
	}
	return left, toTheEnd
}

func (q *Queue) askAgain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, p := range q.parts {
		if p.attempt != nil {
			p.attempt.cancel()
			p.attempt = nil
		}
	}
	q.schedule()
}

func (q *Queue) giveWay() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err == nil {
		q.err = q.rangesDoNotWork()
	}
	q.schedule()
}
