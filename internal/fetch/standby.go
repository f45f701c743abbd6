package fetch

import (
	"io"
	"sync/atomic"
	"time"
)

// A standby keeps the first connection alive while a window fetches the file.
// Servers close a connection whose reply is not being read, so the standby now
// and then reads a little and discards it.
type standby struct {
	body      *body
	at        atomic.Int64 // how far the reply has been read
	isBroken  atomic.Bool
	isPartial bool // its reply is a range too, as in a resume
	stopping  chan struct{}
	stopped   chan struct{}
}

func (s *stream) keepAlive() *standby {
	k := &standby{body: s.first, isPartial: s.first.isPartial, stopping: make(chan struct{}),
		stopped: make(chan struct{})}
	b := k.body
	b.at, b.skip, b.once = b.at-b.skip, 0, true
	k.at.Store(b.at)
	k.isBroken.Store(b.reply == nil)
	go func() {
		defer close(k.stopped)
		buffer := make([]byte, blockSize)
		for !k.isBroken.Load() {
			// Space the reads so that they use about 1/200 of the bandwidth.
			rate, _, _ := s.file.Link()
			select {
			case <-time.After(min(max(time.Duration(200*blockSize/rate*float64(time.Second)), time.Second), 10*time.Second)):
			case <-k.stopping:
				return
			}
			_, err := io.ReadFull(b, buffer[:min(blockSize, s.position.Load()-b.at)])
			k.at.Store(b.at)
			k.isBroken.Store(err != nil)
		}
	}()
	return k
}

// stop hands the connection back, and reports whether it is still open. k may be nil.
func (k *standby) stop() (isOpen bool) {
	if k == nil {
		return false
	}
	close(k.stopping)
	<-k.stopped
	k.body.once = false
	return !k.isBroken.Load()
}

// A race estimates which would finish the download sooner: the window's parts,
// or the first connection, which must first skip all that the parts have
// fetched. Only one of the two runs at a time. The other is assumed to be as
// fast as when it last ran.
type race struct {
	firstRate, partsRate float64 // bytes a second
	connections          int     // the number of connections that the parts last had
	start                reading
}

func (r *race) restart(now reading) { r.start = now }

// lap returns the rate since the last lap, once length has elapsed. Unlike the
// governor's rates, it includes time in which nothing arrived. ok is also false
// if the reader was the bottleneck.
func (r *race) lap(now reading, length time.Duration) (rate float64, ok bool) {
	elapsed := now.clock.Sub(r.start.clock)
	if elapsed < length {
		return 0, false
	}
	rate, ok = float64(now.bytes-r.start.bytes)/elapsed.Seconds(), now.isStarvedSince(r.start)
	r.start = now
	return rate, ok
}

func (r *race) arePartsLosing(now reading, slice time.Duration, left, behind int64) bool {
	rate, ok := r.lap(now, 10*slice)
	if ok {
		r.partsRate = rate
	}
	return ok && float64(left+behind)*r.partsRate < 0.75*float64(left)*r.firstRate
}

func (r *race) isFirstLosing(now reading, left, behind int64) bool {
	rate, ok := r.lap(now, 2*time.Second) // long enough to get past what the socket has buffered
	if ok {
		r.firstRate = rate
	}
	return ok && float64(left+behind)*r.partsRate > float64(left)*r.firstRate
}
