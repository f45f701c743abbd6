package fetch

import (
	"cmp"
	"sync"
	"time"
)

// A meter finds out how fast a file arrives, and how long a request waits for its reply.
// Both figures are the highest of late. Bytes are read in order, so one slow reply among
// many holds up all the others.
type meter struct {
	mu    sync.Mutex
	delay time.Duration
	rate  float64 // bytes a second; zero until it has been measured

	since time.Time // the start of the present measurement
	bytes int
}

// assumedRate errs on the high side, which costs some bytes once, and no time.
const assumedRate = 100e6

func (m *meter) addReply(delay time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.delay = max(delay, m.delay-m.delay/128)
}

func (m *meter) addBytes(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.since.IsZero() {
		m.since = time.Now()
	}
	m.bytes += n
	if elapsed := time.Since(m.since); elapsed > 4*m.delay+20*time.Millisecond {
		m.rate = max(float64(m.bytes)/elapsed.Seconds(), 0.98*m.rate)
		m.since, m.bytes = time.Now(), 0
	}
}

// Link returns the rate in bytes a second at which the file has been arriving, how long a
// reply may take, and how many requests the host allows at once.
func (f *File) Link() (rate float64, delay time.Duration, connections int) {
	f.meter.mu.Lock()
	defer f.meter.mu.Unlock()
	return cmp.Or(f.meter.rate, assumedRate), f.meter.delay, f.client.hostOf(f.url).allowed()
}
