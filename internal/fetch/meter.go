package fetch

import (
	"cmp"
	"sync"
	"time"
)

// A meter counts the bytes and replies that arrive, and how long readers wait
// for them.
type meter struct {
	mu           sync.Mutex
	total        reading
	replyDelay   time.Duration // recent maximum, since one slow reply holds up all parts behind it
	rangeDelay   time.Duration // the shortest wait for the reply to a range; zero if there was none
	peakRate     float64       // recent maximum, in bytes a second
	peakStart    reading
	waiting      int // the number of readers that are waiting
	waitingSince time.Time
}

// A reading is a snapshot of a meter's counts.
type reading struct {
	// at is when the last byte arrived. Rates are measured from one arrival to
	// another, so they stay accurate when data comes in bursts.
	at      time.Time
	clock   time.Time
	bytes   int64
	replies int64
	waited  time.Duration
	flowed  time.Duration // the time in which bytes were arriving
}

func (r reading) rateSince(start reading) float64 {
	return float64(r.bytes-start.bytes) / r.at.Sub(start.at).Seconds()
}

// flowSince is like rateSince, but leaves out the pauses between replies.
func (r reading) flowSince(start reading) float64 {
	return float64(r.bytes-start.bytes) / (r.flowed - start.flowed).Seconds()
}

// isStarvedSince reports whether the network, rather than the reader, has been
// the bottleneck since start.
func (r reading) isStarvedSince(start reading) bool {
	return r.waited-start.waited > r.clock.Sub(start.clock)*3/4
}

func (m *meter) read() reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.total
	now.clock = time.Now()
	if m.waiting > 0 {
		now.waited += now.clock.Sub(m.waitingSince)
	}
	return now
}

func (m *meter) addReply(delay time.Duration, isRanged bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total.replies++
	m.replyDelay = max(delay, m.replyDelay-m.replyDelay/128)
	if isRanged {
		m.rangeDelay = min(cmp.Or(m.rangeDelay, delay), delay)
	}
}

func (m *meter) leastRangeDelay() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.rangeDelay
}

func (m *meter) delay() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.replyDelay
}

func (m *meter) addBytes(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	const longestGap = 100 * time.Millisecond // a longer one is a pause
	m.total.flowed += min(time.Since(m.total.at), longestGap)
	m.total.bytes, m.total.at = m.total.bytes+int64(n), time.Now()
	if m.peakStart.at.IsZero() {
		m.peakStart = m.total
	} else if m.total.at.Sub(m.peakStart.at) > 4*m.replyDelay+20*time.Millisecond {
		m.peakRate, m.peakStart = max(m.total.rateSince(m.peakStart), 0.98*m.peakRate), m.total
	}
}

// Link returns the network's recent peak rate in bytes a second, the recent
// maximum delay of a reply, and how many requests the host allows at once.
func (f *File) Link() (rate float64, delay time.Duration, connections int) {
	const unmeasured = 100e6 // a high guess wastes some bytes once, but no time
	connections = f.client.hostOf(f.url).allowed()
	m := &f.client.governor.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	return cmp.Or(m.peakRate, unmeasured), m.replyDelay, connections
}

// startWait and endWait enclose the time in which a reader waits for the network.
func (m *meter) startWait() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.waiting++; m.waiting == 1 {
		m.waitingSince = time.Now()
	}
}

func (m *meter) endWait() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.waiting--; m.waiting == 0 {
		m.total.waited += time.Since(m.waitingSince)
	}
}

// Arrived returns how many useful bytes the client has received, whether or not
// they have been read yet. isWaiting reports whether a reader has waited for
// seconds without any byte arriving.
func (c *Client) Arrived() (bytes int64, isWaiting bool) {
	const silence = 2 * time.Second
	m := &c.governor.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	return c.useful.Load(), m.waiting > 0 && time.Since(m.waitingSince) > silence && time.Since(m.total.at) > silence
}
