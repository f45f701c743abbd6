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
	arrived int64    // the offset up to which its bytes are there
	blocks  [][]byte // those of them that have not been read
	attempt *attempt // nil while nobody is fetching it
	budget  retryBudget

	// peerTime is the longest that other parts took while this one was under way.
	peerTime time.Duration
}

func (p *part) isComplete() bool { return p.arrived == p.End }

// load returns how much of a connection a part that is under way counts for. One that ends
// within the lead counts for less, so that small ranges on a distant server overlap their waits.
func (p *part) load(pace pace) float64 { return min(1, float64(p.End-p.arrived)/float64(pace.lead)) }

// An attempt is one request for the rest of a part.
type attempt struct {
	cancel   context.CancelFunc
	started  time.Time
	from     int64
	isPaused bool // by us, for want of memory
}

// usualTime is how long a part should take. On one connection there is no peer to go by.
func (p *part) usualTime(pace pace) time.Duration { return cmp.Or(p.peerTime, 2*(partTime+pace.delay)) }

// isStraggling reports whether asking again is likely to beat waiting.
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
