package fetch

import (
	"cmp"
	"math"
	"sync"
	"time"
)

const (
	// A rate is measured over at least this long, or over a request's delay if that is longer.
	minSlice = 100 * time.Millisecond

	// Once the number of connections has settled, slices are this many times as long, so that a
	// hiccup is not taken for a change of the link.
	settledSlices = 5

	// A trial lasts at most this many slices.
	trialSlices = 3

	// Twice the connections must give gainToKeep times the rate. With clearGain, the trial ends early.
	gainToKeep = 1.2
	clearGain  = 1.6

	// Half the connections are enough if they keep this much of the rate.
	shareToKeep = 0.95

	// A new round of trials starts at this interval, or sooner once the rate is below fallenShare
	// of what it was. The pause between such early rounds doubles while they change nothing.
	roundInterval = 2 * time.Minute
	fallenShare   = 0.7
	firstPause    = 2 * time.Second

	// partTime is how long a part takes its connection. What has arrived out of order, and is lost
	// by a stop, is at most twice that much of the link.
	partTime = time.Second

	// assumedRate stands for a connection's rate until that has been measured.
	assumedRate = 4e6
)

// A governor decides how many connections a download uses. Each must be earned.
//
// More connections help where a server or a long way limits each one. On a home line they only
// share its capacity, take it from others, and put bytes out of order. Only a trial can tell the two
// apart. So the governor doubles the number while the total rate rises clearly, and takes back a
// doubling that gains nothing. In later rounds it first tries half the number.
type governor struct {
	meter
	most      int
	isFixed   bool    // the user has chosen the number
	rateLimit float64 // the user's; zero means none

	mu    sync.Mutex
	limit int

	sliceStart reading
	rate       float64 // of the last slice, in bytes a second
	connRate   float64 // of one connection, as it was before any trial that is running

	trial       *trial
	settledRate float64 // zero before the first round has ended
	roundEnd    time.Time
	pause       time.Duration
}

// A trial runs with another number of connections.
type trial struct {
	from     int // the number before
	baseline float64
	isFirst  bool // of its round

	began reading
	start reading // of its measurement; zero until the new number has taken effect
}

func newGovernor(opts Options) *governor {
	return &governor{
		most: cmp.Or(opts.Connections, DefaultConnections), isFixed: opts.Connections > 0, rateLimit: float64(opts.LimitRate),
		limit: max(1, opts.Connections), connRate: assumedRate, pause: firstPause,
	}
}

// A pace is how a window is to ask for parts at present.
type pace struct {
	connections int
	partSize    int64
	delay       time.Duration // of a reply

	// lead is the bytes that a connection receives while a new request waits for its reply, with a
	// margin. The next request is made that early, so the link is never idle in between.
	lead int64
}

func (g *governor) pace() pace {
	g.mu.Lock()
	defer g.mu.Unlock()
	const minPartSize, minLead = 128 << 10, 32 << 10
	partSize := min(int64(g.connRate*partTime.Seconds()), maxPartSize, spanSize*3/4/int64(g.most))
	return pace{g.limit, max(partSize, minPartSize), g.delay(), max(int64(2*g.connRate*g.delay().Seconds()), minLead)}
}

func (g *governor) slice() time.Duration { return max(minSlice, g.delay()) }

// review is called often while a download runs. It is told how many bytes are still to come.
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
	g.setRate(now.rateSince(g.sliceStart), now)

	// A rate that still moves, as in TCP's slow start, is no baseline. A reader that does not wait
	// for the network, and a download that is nearly done, have nothing to gain.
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

func (g *governor) setRate(rate float64, now reading) {
	g.rate, g.sliceStart = rate, now
	g.connRate = rate / float64(g.limit)
}

func (g *governor) isRoundDue(rate float64) bool {
	since := time.Since(g.roundEnd)
	return g.settledRate == 0 || since > roundInterval || rate < fallenShare*g.settledRate && since > g.pause
}

func (g *governor) startTrial(limit int, baseline float64, isFirst bool, now reading) {
	g.trial = &trial{from: g.limit, baseline: baseline, isFirst: isFirst, began: now}
	g.limit = limit
}

// reviewTrial ends the trial once its outcome is clear, or with mustEnd, at once.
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
		g.setRate(rate, now)
		g.continueRound(min(2*g.limit, g.most), rate, now)
	case !isUp && rate > shareToKeep*t.baseline:
		g.setRate(rate, now)
		g.continueRound(max(g.limit/2, 1), t.baseline, now)
	case !isUp && t.isFirst && t.from < g.most:
		g.limit = t.from
		g.startTrial(min(2*g.limit, g.most), t.baseline, false, now)
	default:
		g.limit = t.from
		g.endRound(t.baseline, now)
	}
}

// hasTakenEffect reports whether the added requests have got their replies, or the parts of the
// connections that are to go have ended.
func (g *governor) hasTakenEffect(t *trial, now reading) bool {
	added := int64(g.limit - t.from)
	return added > 0 && now.replies-t.began.replies >= added || now.clock.Sub(t.began.clock) > partTime+g.delay()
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

// advice tells a reader on one connection whether more have been earned, or else which trial of a
// second one is running. That is nil if there is none.
func (g *governor) advice() (hasEarnedMore bool, _ *trial) {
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

// noteTrialReply and endTrial are for a second connection beside the first, whose one reply is all
// of the trial.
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
	case hasFailed: // which tells nothing of the link, so the next round comes soon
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

// fallBack returns to one connection, and lets the next round come soon. It returns the number before.
func (g *governor) fallBack() (limit int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	limit, g.limit, g.trial = g.limit, 1, nil
	g.endRound(math.Inf(1), g.read())
	return limit
}

// restore takes a fallBack back.
func (g *governor) restore(limit int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.limit = limit
}
