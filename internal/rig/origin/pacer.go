package origin

import (
	"sync"
	"time"
)

// A pacer limits a stream of bytes to a rate. Idle time earns almost no burst.
type pacer struct {
	mu   sync.Mutex
	next time.Time
}

// wait sleeps as long as the rate requires. The rate is in bytes a second; zero means no limit.
func (p *pacer) wait(bytes int64, rate float64) {
	if rate == 0 {
		return
	}
	const slack = 10 * time.Millisecond // makes up for sleeps that run over
	p.mu.Lock()
	if p.next.IsZero() {
		p.next = time.Now()
	} else if earliest := time.Now().Add(-slack); p.next.Before(earliest) {
		p.next = earliest
	}
	p.next = p.next.Add(time.Duration(float64(bytes) / rate * float64(time.Second)))
	due := p.next
	p.mu.Unlock()
	time.Sleep(time.Until(due))
}
