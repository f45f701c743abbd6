package fetch

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// A part waits for its reply and then fills up, so on average less than half
	// of it is in memory, and spanSize can be more than twice heldSize.
	maxPartSize = 8 << 20
	spanSize    = 128 << 20 // limit on the total size of parts that are started and not yet read
	heldSize    = 48 << 20  // limit on their bytes in memory

	// tick is how often a window looks for stragglers and for the end of a pause.
	tick = 20 * time.Millisecond
)

// A window fetches ranges in parts over several connections, and yields them in order.
//
// The head is the part that is being read. To avoid deadlock it can always be
// fetched: it is exempt from the memory limit, and a request that is paused for
// memory yields its connection to the head. That also holds for the head of
// another window on the same host.
type window struct {
	file     *File
	host     *host
	governor *governor
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	todo    []Range
	isQueue bool // the caller chooses how far ahead to request, and each range is one part
	parts   []*part
	left    int64 // bytes that are still to come
	unread  int64 // bytes that have arrived, and have not been read
	span    int64
	held    int
	taken   int // bytes that have been read of the first block of the first part
	err     error
}

// newWindow starts to fetch.
func (f *File) newWindow(ctx context.Context, ranges []Range) *window {
	w := &window{file: f, host: f.client.hostOf(f.url), governor: f.client.governor, todo: ranges}
	for _, r := range ranges {
		w.left += r.End - r.Start
	}
	w.changed.L = &w.mu
	w.ctx, w.cancel = context.WithCancel(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.schedule()
	w.running.Go(w.runScheduler)
	return w
}

// runScheduler schedules until the window has failed or is cancelled. It goes by w.err, not by
// the context, since only schedule passes a cancellation on to the goroutines that wait.
func (w *window) runScheduler() {
	ticks := time.Tick(tick)
	for hasEnded := false; !hasEnded; {
		select {
		case <-ticks:
		case <-w.host.nextRelease():
		case <-w.ctx.Done():
		}
		w.mu.Lock()
		if !w.isQueue { // its rate says little about the network
			w.governor.review(w.left)
		}
		w.schedule()
		hasEnded = w.err != nil
		w.mu.Unlock()
	}
}

// schedule starts as many requests as are allowed, earlier parts first, and
// wakes all waiting goroutines.
func (w *window) schedule() {
	defer w.changed.Broadcast()
	if w.err == nil {
		w.err = context.Cause(w.ctx)
	}
	if w.err != nil {
		return
	}
	defer w.yieldToAHead()
	pace := w.governor.pace()
	load := 0.0 // in connections
	for _, p := range w.parts {
		if p.isStraggling(pace) && w.file.hasAnswered() { // before that, nothing tells how long a reply takes
			p.attempt.cancel()
			p.attempt, p.peerTime = nil, 2*p.usualTime(pace) // allow more time, so that a slow network does not cause endless restarts
		}
		if p.attempt != nil {
			load += p.load(pace)
		}
	}
	for i := 0; i < len(w.parts) || w.hasConnectionFree(load, pace) && w.cutPart(pace); i++ {
		p := w.parts[i]
		if p.attempt != nil || p.isComplete() || i > 0 && !(w.hasRoom() && w.hasConnectionFree(load, pace)) {
			continue
		}
		if !w.start(p) {
			return
		}
		load += p.load(pace)
	}
}

func (w *window) hasConnectionFree(load float64, pace pace) bool {
	return w.isQueue || load < float64(pace.connections)
}

// cutPart splits the next part off the remaining ranges. It reports false if
// there are none, or if the window already reaches far enough ahead.
func (w *window) cutPart(pace pace) bool {
	for len(w.todo) > 0 && w.todo[0].Start == w.todo[0].End {
		w.todo = w.todo[1:]
	}
	if len(w.todo) == 0 || len(w.parts) >= 4*MaxConnections {
		return false
	}
	next := &w.todo[0]
	size, reach := next.End-next.Start, int64(spanSize)
	if !w.isQueue {
		size, reach = min(size, pace.partSize), min(reach, 2*int64(pace.connections)*max(pace.partSize, pace.lead))
	}
	if len(w.parts) > 1 && w.span+size > reach {
		return false
	}
	p := &part{Range: Range{Start: next.Start, End: next.Start + size}, arrived: next.Start, budget: retryBudget{furthest: next.Start}}
	w.parts, w.span, next.Start = append(w.parts, p), w.span+size, p.End
	return true
}

// yieldToAHead cancels the last request that is paused for memory, if a head
// part is waiting for a connection.
func (w *window) yieldToAHead() {
	for _, p := range slices.Backward(w.parts) {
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

// deliver adds the next bytes of a part.
func (w *window) deliver(p *part, data []byte) {
	for rest := data; len(rest) > 0; {
		if len(p.blocks) == 0 || len(p.blocks[len(p.blocks)-1]) == blockSize {
			p.blocks = append(p.blocks, w.newBlock())
		}
		last := &p.blocks[len(p.blocks)-1]
		n := min(len(rest), blockSize-len(*last))
		*last, rest = append(*last, rest[:n]...), rest[n:]
	}
	p.arrived, w.left = p.arrived+int64(len(data)), w.left-int64(len(data))
	w.unread += int64(len(data))
	w.file.client.useful.Add(int64(len(data)))
}

func (w *window) newBlock() []byte {
	w.held += blockSize
	return w.file.client.blocks.Get().(*[blockSize]byte)[:0]
}

// hasRoomFor reports whether more of a part may be received. The head always
// may, since only reading it frees memory.
func (w *window) hasRoomFor(p *part) bool {
	return w.hasRoom() || p.isComplete() || p == w.parts[0]
}

func (w *window) hasRoom() bool { return w.held < w.file.client.memory }

func (w *window) Read(out []byte) (n int, err error) {
	w.governor.startWait()
	defer w.governor.endWait()
	for n == 0 && err == nil && len(out) > 0 {
		n, err = w.readBriefly(out)
	}
	return n, err
}

// readBriefly waits for at most a tick, and so may yield no bytes.
func (w *window) readBriefly(out []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case len(w.parts) > 0 && len(w.parts[0].blocks) > 0 && len(w.parts[0].blocks[0]) > w.taken:
		return w.take(w.parts[0], out), nil
	case len(w.parts) == 0 && len(w.todo) == 0:
		return 0, io.EOF
	case w.err != nil:
		return 0, w.err
	}
	w.changed.Wait()
	return 0, nil
}

// take reads from the first block of the first part.
func (w *window) take(p *part, out []byte) int {
	block := p.blocks[0]
	n := copy(out, block[w.taken:])
	w.taken, w.unread = w.taken+n, w.unread-int64(n)
	if w.taken < len(block) || len(block) < blockSize && !p.isComplete() {
		return n
	}
	p.blocks, w.taken, w.held = p.blocks[1:], 0, w.held-blockSize
	w.file.client.blocks.Put((*[blockSize]byte)(block[:blockSize]))
	if len(p.blocks) == 0 && p.isComplete() {
		if p.attempt != nil {
			p.attempt.cancel()
		}
		w.parts, w.span = w.parts[1:], w.span-(p.End-p.Start)
		w.schedule()
	}
	return n
}

// Close cancels the running requests, and waits for them to end.
func (w *window) Close() error {
	w.cancel()
	w.running.Wait()
	return nil
}
