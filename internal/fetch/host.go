package fetch

import (
	"sync"
	"time"
)

// growthPause is how long a host's limit stays lowered after a refusal without
// Retry-After.
const growthPause = time.Second

// A host is the state that all range requests to one origin share: how many may
// run at once, and until when all must wait.
//
// A refused request is ambiguous: the server may limit connections, or it may
// be down. So a refusal lowers the limit to the number of requests still
// running. In an outage those fail in turn, and the last failure pauses the
// host.
type host struct {
	mu            sync.Mutex
	most, limit   int
	running       int
	started       int // requests started so far, to tell whether a request ran alone
	pausedUntil   time.Time
	quietUntil    time.Time // the end of a Retry-After
	growAfter     time.Time
	headIsWaiting bool          // a window's head part found all connections taken
	released      chan struct{} // closed at the next release; nil if nobody is waiting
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

// takeWaitingHead reports whether a window's head part is waiting for a
// connection, and clears that flag. If so, the caller must free a connection.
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

// nextRelease returns a channel that is closed when the next request to the
// host is released. It wakes a window that waits for another window's
// connection.
func (h *host) nextRelease() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released == nil {
		h.released = make(chan struct{})
	}
	return h.released
}

// releaseRefused ends a request that got no bytes, and lowers the limit. It
// reports whether the request ran alone throughout, in which case too many
// connections cannot have been the cause.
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

// resume ends a pause, since the server has just answered.
func (h *host) resume() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pausedUntil = time.Time{}
}

// keepQuiet records a Retry-After.
func (h *host) keepQuiet(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if until := time.Now().Add(d); until.After(h.quietUntil) {
		h.quietUntil = until
	}
}

// asksForQuiet reports whether a Retry-After has yet to pass.
func (h *host) asksForQuiet() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Now().Before(h.quietUntil)
}

func (h *host) pauseLocked(d time.Duration) {
	if until := time.Now().Add(d); until.After(h.pausedUntil) {
		h.pausedUntil = until
	}
}
