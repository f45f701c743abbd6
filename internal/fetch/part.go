package fetch

import (
	"context"
	"time"
)

// blockSize is the unit in which parts hold their bytes. Memory is thus taken as
// bytes arrive, and given back as they are read.
const blockSize = 128 << 10

// A part is a range that is fetched ahead. All its fields are under its window's lock.
type part struct {
	Range
	arrived int64    // the offset up to which its bytes are there
	blocks  [][]byte // those of them that have not been read
	attempt *attempt // nil while nobody is fetching it
	budget  retryBudget

	// peerTime is the longest that other parts took while this one was under way.
	peerTime time.Duration
}

func (p *part) isComplete() bool { return p.arrived == p.End }

// An attempt is one request for the rest of a part.
type attempt struct {
	cancel   context.CancelFunc
	started  time.Time
	from     int64
	isPaused bool // by us, for want of memory
}

// isStraggling reports whether asking again is likely to beat waiting.
func (p *part) isStraggling() bool {
	const leeway = 100 * time.Millisecond
	a := p.attempt
	if a == nil || a.isPaused || p.peerTime == 0 {
		return false
	}
	age := time.Since(a.started)
	done, left := float64(p.arrived-a.from), float64(p.End-p.arrived)
	return age > 2*p.peerTime+leeway && age.Seconds()*left > p.peerTime.Seconds()*done
}
