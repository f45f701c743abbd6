package seek

import "time"

// A meter finds out how many bytes must be under way to keep the link busy.
type meter struct {
	delay time.Duration // the shortest from a request to its first byte
	rate  float64       // the best of late, in bytes a second
	since time.Time
	bytes int
}

func (m *meter) add(bytes int, delay time.Duration) {
	if m.since.IsZero() {
		m.since, m.delay = time.Now().Add(-delay), delay
	}
	m.delay, m.bytes = min(m.delay, delay), m.bytes+bytes
	if elapsed := time.Since(m.since); elapsed > 3*m.delay+10*time.Millisecond {
		m.rate, m.since, m.bytes = max(float64(m.bytes)/elapsed.Seconds(), 0.98*m.rate), time.Now(), 0
	}
}

// underWay returns somewhat more than arrives during one delay, so that it grows for as
// long as it is what limits the rate. A disk's delay, or loopback's, does not count.
func (m *meter) underWay() int64 {
	return int64(1.5 * m.rate * max(0, m.delay-2*time.Millisecond).Seconds())
}
