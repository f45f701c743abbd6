package fetch

import (
	"cmp"
	"sync"
	"time"
)

// A meter counts what comes over the link, and how long readers wait for it.
type meter struct {
	mu           sync.Mutex
	total        reading
	replyDelay   time.Duration // the longest of late, since one slow reply holds up all behind it
	peakRate     float64       // the highest of late, in bytes a second
	peakStart    reading
	waiting      int // readers
	waitingSince time.Time
}

// A reading is a meter's counts at one moment.
type reading struct {
	// at is when the last byte came. Rates are taken from one arrival to another, and so stay
	// true on a link that delivers in bursts.
	at      time.Time
	clock   time.Time
	bytes   int64
	replies int64
	waited  time.Duration
}

func (r reading) rateSince(start reading) float64 {
	return float64(r.bytes-start.bytes) / r.at.Sub(start.at).Seconds()
}

// isStarvedSince reports whether the network, and not the reader, has set the pace.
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

func (m *meter) addReply(delay time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total.replies++
	m.replyDelay = max(delay, m.replyDelay-m.replyDelay/128)
}

func (m *meter) delay() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.replyDelay
}

func (m *meter) addBytes(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total.bytes, m.total.at = m.total.bytes+int64(n), time.Now()
	if m.peakStart.at.IsZero() {
		m.peakStart = m.total
	} else if m.total.at.Sub(m.peakStart.at) > 4*m.replyDelay+20*time.Millisecond {
		m.peakRate, m.peakStart = max(m.total.rateSince(m.peakStart), 0.98*m.peakRate), m.total
	}
}

// Link returns the best rate of late in bytes a second, how long a reply may take, and how many
// requests the host allows at once.
func (f *File) Link() (rate float64, delay time.Duration, connections int) {
	const unmeasured = 100e6 // errs on the high side, which costs some bytes once, and no time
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

// Arrived returns how many bytes of the client's files have come and are of use, read or not. It
// also reports whether a reader has been waiting for seconds without a byte coming.
func (c *Client) Arrived() (bytes int64, isWaiting bool) {
	const silence = 2 * time.Second
	m := &c.governor.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	return c.useful.Load(), m.waiting > 0 && time.Since(m.waitingSince) > silence && time.Since(m.total.at) > silence
}
