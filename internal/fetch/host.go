package fetch

import (
	"sync"
	"time"
)

// growthPause is how long a host's limit stays down after a refusal that names no time.
const growthPause = time.Second

// A host is what all requests for ranges share of one origin: how many may run at
// once, and how long all must wait.
//
// A refusal is ambiguous. The server may object to one connection too many, or be
// down for all. So it lowers the limit to the requests that are still running. In
// an outage those are refused in turn, and the last of them pauses the host.
type host struct {
	mu            sync.Mutex
	most, limit   int
	running       int
	started       int // counts requests, to tell whether one had company
	pausedUntil   time.Time
	growAfter     time.Time
	headIsWaiting bool          // a head has found all connections taken
	released      chan struct{} // closed at the next release; nil while nobody waits for that
}

// A slot is the permission for one request.
type slot struct {
	number       int
	startedAlone bool
}

// acquire reports whether a request may start now. If so, it must be released.
func (h *host) acquire(isHead bool) (slot, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	isFull := h.running >= h.limit
	if isHead {
		h.headIsWaiting = isFull
	}
	if isFull || time.Now().Before(h.pausedUntil) {
		return slot{}, false
	}
	h.running++
	h.started++
	return slot{number: h.started, startedAlone: h.running == 1}, true
}

func (h *host) allowed() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.limit
}

// takeWaitingHead reports whether a head is waiting for a connection. The caller must then free one.
func (h *host) takeWaitingHead() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	wasWanted := h.headIsWaiting
	h.headIsWaiting = false
	return wasWanted
}

// release ends a request that the server has served, wholly or in part.
func (h *host) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running--
	if h.released != nil {
		close(h.released)
		h.released = nil
	}
	if time.Now().After(h.growAfter) {
		h.limit = min(h.limit+2, h.most)
	}
}

// nextRelease lets a window go on as soon as another one's request has ended.
func (h *host) nextRelease() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released == nil {
		h.released = make(chan struct{})
	}
	return h.released
}

// releaseRefused ends a request that got no byte. It reports whether the request
// was alone from start to end, so that their number cannot have been the reason.
func (h *host) releaseRefused(s slot, retryAfter time.Duration) (wasAlone bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running--
	h.limit = max(1, min(h.limit, h.running))
	h.growAfter = time.Now().Add(growthPause)
	if retryAfter > 0 {
		h.growAfter = time.Now().Add(retryAfter)
	}
	if h.running == 0 && retryAfter <= maxRetryAfter {
		h.pauseLocked(retryAfter)
	}
	return s.startedAlone && s.number == h.started
}

// pause keeps any request from starting for a while.
func (h *host) pause(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pauseLocked(d)
}

func (h *host) pauseLocked(d time.Duration) {
	if until := time.Now().Add(d); until.After(h.pausedUntil) {
		h.pausedUntil = until
	}
}
