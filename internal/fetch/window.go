package fetch

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// Each part costs a round trip, so they are large. Half of one is there on
	// average, so more can be under way than the memory would hold whole.
	maxPartSize = 8 << 20
	spanSize    = 96 << 20 // of the parts that have been begun, and not yet read
	heldSize    = 48 << 20 // of their bytes in memory

	// tick is how often a window looks for stragglers and for the end of a pause.
	tick = 20 * time.Millisecond
)

// A window fetches ranges over several connections, and yields them in order.
//
// Whoever has the next bytes of a part may deliver them: a request for that part
// (attempt.go), or the connection that the download began on (first.go).
//
// The head, the part that is being read, can always go on. It needs no room, and a
// request that is waiting for room gives up its connection to it. The head may be that
// of another window on the same host.
type window struct {
	file    *File
	host    *host
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	changed  sync.Cond
	todo     []Range
	partSize int64
	queue    []*part
	span     int64
	held     int
	taken    int // bytes that have been read of the first block of the first part
	err      error

	isStarved bool  // the reader is waiting
	useful    int64 // bytes that requests for parts have added
	first     *firstConnection
}

// newWindow starts to fetch. first may be nil; if not, the ranges go on from it.
func (f *File) newWindow(ctx context.Context, ranges []Range, first *firstConnection) *window {
	host := f.client.hostOf(f.url)
	w := &window{file: f, host: host, todo: ranges, first: first, partSize: int64(min(maxPartSize, spanSize*3/4/host.most))}
	w.changed.L = &w.mu
	w.ctx, w.cancel = context.WithCancel(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.extend()
	if first != nil {
		w.useFirst()
	}
	w.schedule()
	w.running.Go(w.keepTime)
	return w
}

func (w *window) keepTime() {
	for ticks := time.Tick(tick); w.ctx.Err() == nil; {
		select {
		case <-ticks:
		case <-w.host.nextRelease():
		case <-w.ctx.Done():
		}
		w.mu.Lock()
		w.schedule()
		w.mu.Unlock()
	}
}

// extend cuts parts off the ranges while there is room.
func (w *window) extend() {
	for len(w.todo) > 0 && w.span+min(w.partSize, w.todo[0].End-w.todo[0].Start) <= spanSize && len(w.queue) < 4*MaxConnections {
		next := &w.todo[0]
		p := &part{Range: Range{Start: next.Start, End: min(next.End, next.Start+w.partSize)}, arrived: next.Start}
		p.budget = retryBudget{furthest: p.Start}
		next.Start = p.End
		if next.Start == next.End {
			w.todo = w.todo[1:]
		}
		if !p.isComplete() {
			w.queue, w.span = append(w.queue, p), w.span+p.End-p.Start
		}
	}
}

// schedule starts what can start, earlier parts first, and wakes all who wait.
func (w *window) schedule() {
	defer w.changed.Broadcast()
	if w.err == nil {
		w.err = context.Cause(w.ctx)
	}
	if w.err != nil {
		return
	}
	w.extend()
	w.judgeFirst()
	defer w.yieldToAHead()
	for _, p := range w.queue {
		if p.isStraggling() {
			p.attempt.cancel()
			p.attempt, p.peerTime = nil, 2*p.peerTime // so that a slow link is not asked for ever
		}
		if p.attempt == nil && !p.isComplete() && w.hasRoomFor(p) && !w.start(p) {
			return
		}
	}
}

// yieldToAHead ends the last request that is waiting for room, if a head lacks a connection.
func (w *window) yieldToAHead() {
	for _, p := range slices.Backward(w.queue) {
		if p.attempt == nil || !p.attempt.isPaused {
			continue
		}
		if w.host.takeWaitingHead() {
			p.attempt.cancel()
			p.attempt = nil
		}
		return
	}
}

// deliver adds what is new of the bytes at an offset to a part, and returns how many.
func (w *window) deliver(p *part, offset int64, data []byte) int {
	if offset > p.arrived || offset+int64(len(data)) <= p.arrived || p.isComplete() {
		return 0
	}
	data = data[p.arrived-offset : min(int64(len(data)), p.End-offset)]
	for rest := data; len(rest) > 0; {
		if len(p.blocks) == 0 || len(p.blocks[len(p.blocks)-1]) == blockSize {
			p.blocks = append(p.blocks, w.newBlock())
		}
		last := &p.blocks[len(p.blocks)-1]
		n := min(len(rest), blockSize-len(*last))
		*last, rest = append(*last, rest[:n]...), rest[n:]
	}
	p.arrived += int64(len(data))
	if p == w.queue[0] && w.isStarved {
		w.changed.Broadcast()
	}
	return len(data)
}

func (w *window) newBlock() []byte {
	w.held += blockSize
	return w.file.client.blocks.Get().(*[blockSize]byte)[:0]
}

// hasRoomFor reports whether more of a part may be received. The one that is being
// read always may, or nothing would ever make room.
func (w *window) hasRoomFor(p *part) bool {
	return w.hasRoom() || p.isComplete() || p == w.queue[0]
}

func (w *window) hasRoom() bool { return w.held < w.file.client.memory }

func (w *window) Read(out []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer func() { w.isStarved = false }()
	for len(w.queue) > 0 {
		if p := w.queue[0]; len(p.blocks) > 0 && len(p.blocks[0]) > w.taken {
			return w.take(p, out), nil
		}
		if w.err != nil {
			return 0, w.err
		}
		w.isStarved = true
		w.changed.Wait()
	}
	return 0, io.EOF
}

// take reads from the first block of the first part.
func (w *window) take(p *part, out []byte) int {
	block := p.blocks[0]
	n := copy(out, block[w.taken:])
	w.taken += n
	if w.taken < len(block) || len(block) < blockSize && !p.isComplete() {
		return n
	}
	p.blocks, w.taken, w.held = p.blocks[1:], 0, w.held-blockSize
	w.file.client.blocks.Put((*[blockSize]byte)(block[:blockSize]))
	if len(p.blocks) == 0 && p.isComplete() {
		if p.attempt != nil {
			p.attempt.cancel()
		}
		w.queue, w.span = w.queue[1:], w.span-(p.End-p.Start)
		w.extend()
		w.schedule()
	}
	return n
}

// Close stops the parts that are under way. With a first connection, it waits for a
// Read of that, so a caller that does not go back to it cancels it before.
func (w *window) Close() error {
	w.cancel()
	w.running.Wait()
	return nil
}
