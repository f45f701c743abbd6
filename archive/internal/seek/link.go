package seek

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

const (
	minPartSize = 32 << 10
	maxPartSize = 2 << 20
	maxAhead    = 32 << 20 // of the bytes that are asked for before they are needed
)

// A Fetch reads the bytes of the file from start up to end. Several may run at once.
type Fetch func(ctx context.Context, start, end int64) io.ReadCloser

// A link fetches parts of the file in the background, and keeps them until they have
// been passed. Each request is bounded and is read to its end, so that no connection is lost.
type link struct {
	ctx     context.Context
	cancel  context.CancelFunc
	fetch   Fetch
	size    int64
	buffers *piece.Pool
	running sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	parts   []*part // sorted
	meter   meter
}

type part struct {
	start, end int64
	buffer     *piece.Buffer
	isDone     bool
	err        error
}

func newLink(ctx context.Context, fetch Fetch, size int64) *link {
	l := &link{fetch: fetch, size: size, buffers: piece.NewPool(maxPartSize)}
	l.changed.L = &l.mu
	l.ctx, l.cancel = context.WithCancel(ctx)
	l.running.Go(func() {
		<-l.ctx.Done()
		l.locked(func() {})
	})
	return l
}

// locked makes a change, and wakes all who wait for one.
func (l *link) locked(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Broadcast()
}

// find returns the index of the first part that ends after an offset, and whether it holds that.
func (l *link) find(offset int64) (int, bool) {
	i, _ := slices.BinarySearchFunc(l.parts, offset, func(p *part, offset int64) int {
		if p.end <= offset {
			return -1
		}
		return 1
	})
	return i, i < len(l.parts) && l.parts[i].start <= offset
}

// request asks for what is missing from start on, in whole parts, until it has reached
// end. It returns how far the bytes are under way then. The lock must be held.
func (l *link) request(start, end, partSize int64) int64 {
	for start < min(end, l.size) {
		i, isThere := l.find(start)
		if !isThere {
			p := &part{start: start, end: min(start+partSize, l.size), buffer: l.buffers.Get()}
			if i < len(l.parts) {
				p.end = min(p.end, l.parts[i].start)
			}
			p.buffer.Retain() // for receive, which may outlast the part
			l.parts = slices.Insert(l.parts, i, p)
			l.running.Go(func() { l.receive(p) })
		}
		start = l.parts[i].end
	}
	return start
}

func (l *link) receive(p *part) {
	defer p.buffer.Release()
	data := p.buffer.Bytes[:p.end-p.start]
	in := l.fetch(l.ctx, p.start, p.end)
	defer in.Close()
	delay, err := readTimed(in, data)
	l.locked(func() {
		p.isDone, p.err = true, err
		l.meter.add(len(data), delay)
	})
}

// readTimed fills data, and returns how long its first byte took.
func readTimed(in io.Reader, data []byte) (time.Duration, error) {
	asked := time.Now()
	n, err := io.ReadAtLeast(in, data, 1)
	delay := time.Since(asked)
	if err != nil {
		return delay, err
	}
	_, err = io.ReadFull(in, data[n:])
	return delay, err
}

// readAt waits for some bytes that have been requested, or until isCancelled says so.
func (l *link) readAt(out []byte, offset int64, isCancelled func() bool) (int, error) {
	p, err := l.await(offset, isCancelled)
	if err != nil {
		return 0, err
	}
	defer p.buffer.Release()
	return copy(out, p.buffer.Bytes[offset-p.start:p.end-p.start]), nil
}

func (l *link) await(offset int64, isCancelled func() bool) (*part, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; offset < l.size; l.changed.Wait() {
		switch i, isThere := l.find(offset); {
		case l.ctx.Err() != nil || isCancelled():
			return nil, context.Canceled
		case !isThere || !l.parts[i].isDone:
		case l.parts[i].err == io.EOF, l.parts[i].err == io.ErrUnexpectedEOF: // the file has shrunk
			return nil, fault.Cut()
		case l.parts[i].err != nil:
			return nil, l.parts[i].err
		default:
			l.parts[i].buffer.Retain()
			return l.parts[i], nil
		}
	}
	return nil, io.EOF
}

// keepOnly forgets the parts that lie wholly outside a range. The lock must be held.
func (l *link) keepOnly(start, end int64) {
	l.parts = slices.DeleteFunc(l.parts, func(p *part) bool {
		isOutside := p.end <= start || p.start >= end
		if isOutside {
			p.buffer.Release()
		}
		return isOutside
	})
}

func (l *link) rate() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.meter.rate
}

func (l *link) close() {
	l.cancel()
	l.running.Wait()
}
