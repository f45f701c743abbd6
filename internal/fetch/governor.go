package fetch

import (
	"cmp"
	"math"
	"sync"
	"time"
)

const (
	// A slice is the interval over which a rate is measured. It lasts minSlice,
	// or the reply delay if that is longer.
	minSlice = 100 * time.Millisecond

	// Once the number of connections has settled, slices are this many times as
	// long, so that a brief dip is not mistaken for a change in the network.
	settledSlices = 5

	// A trial lasts at most this many slices.
	trialSlices = 3

	// Doubled connections are kept if they multiply the rate by gainToKeep. At
	// clearGain, the trial ends early.
	gainToKeep = 1.2
	clearGain  = 1.6

	// Half the connections are enough if they keep this much of the rate.
	shareToKeep = 0.95

	// A new round of trials starts at this interval, or sooner once the rate is below fallenShare
	// of what it was. The pause between such early rounds doubles while they change nothing.
	roundInterval = 2 * time.Minute
	fallenShare   = 0.7
	firstPause    = 2 * time.Second

	// One connection should need minPartTime for a part. That bounds the data that
	// has arrived out of order, and is lost if the run stops, to about twice this
	// much transfer time. Where replies are slow, a part lasts delaysPerPart times
	// the wait for one.
	minPartTime   = time.Second
	delaysPerPart = 3

	// assumedRate stands for a connection's rate until that has been measured.
	assumedRate = 4e6
)

// A governor decides how many connections a download uses. It adds connections
// only if they measurably raise the rate.
//
// More connections help where the server, or high latency, limits each
// connection. On a saturated home line they only share its capacity, crowd out
// other traffic, and deliver bytes out of order. Only a trial can tell the two
// cases apart. So the governor doubles the number while the total rate rises
// clearly, and reverts a doubling that gains nothing. Such a series of trials
// is a round. Later rounds first try half the number.
type governor struct {
	meter
	most      int
	isFixed   bool    // the user has chosen the number
	rateLimit float64 // --limit-rate in bytes a second; zero means none

	mu    sync.Mutex
	limit int

	sliceStart reading
	rate       float64 // bytes a second in the last slice
	connRate   float64 // the rate of one connection, measured before the running trial

	trial       *trial
	settledRate float64 // zero before the first round has ended
	roundEnd    time.Time
	pause       time.Duration
}

// A trial measures the rate with a different number of connections.
type trial struct {
	from     int // the number of connections before the trial
	baseline float64
	isFirst  bool // it is the first trial of its round

	began reading
	start reading // when measuring began; zero until the new number has taken effect
}

func newGovernor(opts Options) *governor {
	return &governor{
		most: cmp.Or(opts.Connections, DefaultConnections), isFixed: opts.Connections > 0, rateLimit: float64(opts.LimitRate),
		limit: max(1, opts.Connections), connRate: assumedRate, pause: firstPause,
	}
}

// A pace is the governor's current advice on how a window should request parts.
type pace struct {
	connections int
	partSize    int64
	partTime    time.Duration // how long one connection should need for a part
	delay       time.Duration // from a request to its reply

	// lead is how many bytes a connection receives while a new request waits for
	// its reply, plus a margin. The next request is sent that many bytes before a
	// part ends, so the network is never idle.
	lead int64
}

func (g *governor) pace() pace {
	g.mu.Lock()
	defer g.mu.Unlock()
	const minPartSize, minLead = 128 << 10, 32 << 10
	partSize := min(int64(g.connRate*g.partTime().Seconds()), maxPartSize, spanSize*3/4/int64(g.most))
	return pace{g.limit, max(partSize, minPartSize), g.partTime(), g.delay(),
		max(int64(2*g.connRate*g.delay().Seconds()), minLead)}
}

func (g *governor) partTime() time.Duration { return max(minPartTime, delaysPerPart*g.delay()) }

func (g *governor) slice() time.Duration { return max(minSlice, g.delay()) }

// review measures the rate, and starts or ends trials. It must be called often
// during a download, with the number of bytes still to come.
func (g *governor) review(bytesLeft int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.read()
	switch {
	case g.trial != nil:
		g.reviewTrial(now, false)
		return
	case g.sliceStart.at.IsZero():
		g.sliceStart = now
		return
	case now.at.Sub(g.sliceStart.at) < g.slice(), g.settledRate > 0 && now.at.Sub(g.sliceStart.at) < settledSlices*g.slice():
		return
	}
	before, isStarved := g.rate, now.isStarvedSince(g.sliceStart)
	g.setRate(g.sliceStart, now)

	// Start a trial only from a steady rate, not during TCP's slow start. Skip it
	// if there is nothing to gain: the reader is not waiting for the network, the
	// download is nearly done, or the rate is near the user's limit.
	baseline := max(before, g.rate)
	isSteady := baseline < gainToKeep*min(before, g.rate)
	isWorthIt := isStarved && float64(bytesLeft) > 10*g.slice().Seconds()*baseline && (g.rateLimit == 0 || baseline < 0.75*g.rateLimit)
	switch {
	case !g.isRoundDue(baseline):
	case g.isFixed:
		g.limit = g.most
	case isSteady && isWorthIt && g.limit == 1:
		g.startTrial(2, baseline, true, now)
	case isSteady && isWorthIt:
		g.startTrial(g.limit/2, baseline, true, now)
	}
}

// setRate measures the rates between two readings. A connection's rate leaves out
// the wait for replies. Else waiting would shrink the parts, which adds more waiting.
func (g *governor) setRate(start, now reading) {
	g.rate, g.sliceStart = now.rateSince(start), now
	g.connRate = now.flowSince(start) / float64(g.limit)
}

func (g *governor) isRoundDue(rate float64) bool {
	since := time.Since(g.roundEnd)
	return g.settledRate == 0 || since > roundInterval || rate < fallenShare*g.settledRate && since > g.pause
}

func (g *governor) startTrial(limit int, baseline float64, isFirst bool, now reading) {
	g.trial = &trial{from: g.limit, baseline: baseline, isFirst: isFirst, began: now}
	g.limit = limit
}

// reviewTrial ends the trial if its outcome is clear, or if mustEnd is set.
func (g *governor) reviewTrial(now reading, mustEnd bool) {
	t := g.trial
	if t.start.at.IsZero() && !mustEnd {
		if g.hasTakenEffect(t, now) {
			t.start = now
		}
		return
	}
	rate, slices := 0.0, float64(now.at.Sub(t.start.at))/float64(g.slice())
	if !t.start.at.IsZero() && slices > 0 {
		rate = now.rateSince(t.start)
	}
	isUp := g.limit > t.from
	isClear := isUp && rate > clearGain*t.baseline || !isUp && rate < fallenShare*t.baseline
	if !mustEnd && (slices < 1 || slices < trialSlices && !isClear) {
		return
	}
	g.trial = nil
	switch {
	case isUp && rate > gainToKeep*t.baseline:
		g.setRate(t.start, now)
		g.continueRound(min(2*g.limit, g.most), rate, now)
	case !isUp && rate > shareToKeep*t.baseline:
		g.setRate(t.start, now)
		g.continueRound(max(g.limit/2, 1), t.baseline, now)
	case !isUp && t.isFirst && t.from < g.most:
		g.limit = t.from
		g.startTrial(min(2*g.limit, g.most), t.baseline, false, now)
	default:
		g.limit = t.from
		g.endRound(t.baseline, now)
	}
}

// hasTakenEffect reports whether the trial's number of connections is really in
// use: the added requests have received replies, or enough time has passed for
// the dropped connections to finish their parts.
func (g *governor) hasTakenEffect(t *trial, now reading) bool {
	added := int64(g.limit - t.from)
	return added > 0 && now.replies-t.began.replies >= added || now.clock.Sub(t.began.clock) > g.partTime()+g.delay()
}

func (g *governor) continueRound(limit int, baseline float64, now reading) {
	g.pause = firstPause / 2
	if limit == g.limit {
		g.endRound(baseline, now)
		return
	}
	g.startTrial(limit, baseline, false, now)
}

func (g *governor) endRound(rate float64, now reading) {
	g.settledRate, g.sliceStart, g.roundEnd = rate, now, time.Now()
	g.pause = min(2*g.pause, roundInterval)
}

// advice tells a single-connection reader whether to switch to several
// connections. If a trial of a second connection is running, it returns that
// trial, and otherwise nil.
func (g *governor) advice() (shouldUseParts bool, _ *trial) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.trial != nil && g.trial.from == 1 {
		return false, g.trial
	}
	return g.limit > 1, nil
}

// tailSize returns the bytes that a second connection needs for a trial.
func (g *governor) tailSize(t *trial) int64 {
	const least, most = 128 << 10, 16 << 20
	return min(max(int64(2*g.slice().Seconds()*t.baseline), least), most)
}

// noteTrialReply starts the measurement of a trial whose second connection
// fetches only the tail. endTrial ends such a trial.
func (g *governor) noteTrialReply(t *trial) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t.start.at.IsZero() {
		t.start = g.read()
	}
}

func (g *governor) endTrial(t *trial, hasFailed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.trial != t:
	case hasFailed: // a failure says nothing about the speed, so try again soon
		g.limit, g.trial = 1, nil
		g.endRound(math.Inf(1), g.read())
	default:
		g.reviewTrial(g.read(), true)
	}
}

// soloRate returns the rate of one connection alone, as far as that has been measured.
func (g *governor) soloRate() float64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.connRate
}

// fallBack returns to one connection, and schedules an early next round. It
// returns the previous number of connections.
func (g *governor) fallBack() (limit int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	limit, g.limit, g.trial = g.limit, 1, nil
	g.endRound(math.Inf(1), g.read())
	return limit
}

// restore undoes a fallBack.
func (g *governor) restore(limit int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.limit = limit
}
