package fetch

import (
	"cmp"
	"context"
	"time"
)

// blockSize is the unit in which parts hold their bytes. Memory is thus taken as
// bytes arrive, and given back as they are read.
const blockSize = 128 << 10

// A part is a range that is fetched ahead. All its fields are under its window's lock.
type part struct {
	Range
	arrived int64    // the offset up to which its bytes have arrived
	blocks  [][]byte // the bytes that have arrived and are not yet read
	attempt *attempt // nil while nobody is fetching it
	budget  retryBudget

	// peerTime is the longest time that another part took while this part was
	// running.
	peerTime time.Duration
}

func (p *part) isComplete() bool { return p.arrived == p.End }

// load returns the share of a connection that a running part counts as. A part
// with less than the lead left counts as a fraction, so the next request starts
// early. That lets small ranges from a distant server overlap their round
// trips.
func (p *part) load(pace pace) float64 { return min(1, float64(p.End-p.arrived)/float64(pace.lead)) }

// An attempt is one request for the rest of a part.
type attempt struct {
	cancel   context.CancelFunc
	started  time.Time
	from     int64
	isPaused bool // the window has stopped reading the reply for lack of memory
}

// usualTime is how long a part should take. If no other part has finished
// meanwhile, as with one connection, it is estimated from the pace.
func (p *part) usualTime(pace pace) time.Duration {
	return cmp.Or(p.peerTime, 2*(pace.partTime+pace.delay))
}

// isStraggling reports whether a part is so slow that a new request is likely
// to finish sooner.
func (p *part) isStraggling(pace pace) bool {
	const leeway = 100 * time.Millisecond
	a := p.attempt
	if a == nil || a.isPaused {
		return false
	}
	age, usual := time.Since(a.started), p.usualTime(pace)
	done, left := float64(p.arrived-a.from), float64(p.End-p.arrived)
	return age > 2*usual+leeway && age.Seconds()*left > usual.Seconds()*done
}
