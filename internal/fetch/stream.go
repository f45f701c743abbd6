package fetch

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"time"
)

// One connection counts as slow when, over a trial of this length, the reader
// mostly waited for it and got less than this rate.
const (
	trialTime = 150 * time.Millisecond
	fastRate  = 150e6 // bytes a second

	// With less than this left, more connections would only cost.
	worthWidening = 4 << 20
)

// A stream reads a whole file. It starts on one connection, which costs the
// least, and adds a window of parts when that would be faster.
type stream struct {
	file     *File
	ctx      context.Context
	cancel   context.CancelFunc
	from, at int64
	sum      uint32
	needsSum bool  // to compare it with another reading
	end      error // what Read has ended with

	single   *body
	parts    *window
	mayWiden bool

	trialStart time.Time
	trialFrom  int64
	waited     time.Duration
}

// Open reads the whole file from its start.
func (f *File) Open(ctx context.Context) io.ReadCloser { return f.OpenAt(ctx, 0) }

// OpenAt reads a gzip file from an offset to its end.
func (f *File) OpenAt(ctx context.Context, from int64) io.ReadCloser {
	if f.start.Swap(from) != from {
		f.forgetSum()
	}
	s := &stream{file: f, at: from, from: from, trialFrom: from, mayWiden: f.client.Connections != 1}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.useSingle()
	return s
}

func (s *stream) useSingle() {
	s.single = &body{file: s.file, ctx: s.ctx, at: s.at, end: unknown, budget: retryBudget{furthest: s.at}}
}

func (s *stream) Read(p []byte) (int, error) {
	if len(p) == 0 || s.end != nil { // a second end must not count as a second reading
		return 0, s.end
	}
	n, err := s.read(p)
	s.at += int64(n)
	if s.needsSum {
		s.sum = crc32.Update(s.sum, crc32.IEEETable, p[:n])
	}
	if err == io.EOF && s.needsSum {
		if changed := s.file.compare(s.sum); changed != nil {
			_, err = s.single.budget.spend(s.file, changed, s.at)
		}
	}
	s.end = err
	return n, err
}

func (s *stream) read(p []byte) (int, error) {
	if s.parts != nil {
		n, err := s.parts.Read(p)
		if err == nil || err == io.EOF || s.ctx.Err() != nil {
			return n, err
		}
		// The first connection may deliver once more before the window has stopped.
		_ = s.parts.Close() // cannot fail
		if n, _ := s.parts.Read(p); n > 0 {
			return n, nil
		}
		if err := s.goBack(err); err != nil {
			return 0, err
		}
	}

	start := time.Now()
	n, err := s.single.Read(p)
	if s.at == s.from {
		// Without a strong ETag, only gzip's checksum spares a second reading.
		isStrong, isGzip := s.file.known().isStrong(), s.from > 0 || bytes.HasPrefix(p[:n], []byte("\x1f\x8b"))
		s.mayWiden, s.needsSum = s.mayWiden && (isStrong || isGzip), !isStrong || !isGzip
		s.trialStart, start = time.Now(), time.Now()
	}
	if err == nil && s.mayWiden {
		s.considerWidening(s.at+int64(n), start)
	}
	return n, err
}

func (s *stream) considerWidening(at int64, readStart time.Time) {
	s.waited += time.Since(readStart)
	elapsed := time.Since(s.trialStart)
	rate := float64(at-s.trialFrom) / max(elapsed, time.Millisecond).Seconds()
	isSlow := elapsed >= trialTime && s.waited > elapsed*3/4 && rate < s.file.client.slowRate()
	if elapsed >= trialTime {
		s.trialStart, s.trialFrom, s.waited = time.Now(), at, 0
	}
	if !isSlow && s.file.client.Connections == 0 && s.single.budget.failures == 0 {
		return
	}
	s.mayWiden = false
	if size := s.file.Size(); size > at+worthWidening {
		s.single.once = true // the parts make up for it
		s.parts = s.file.newWindow(s.ctx, []Range{{Start: at, End: size}}, &firstConnection{body: s.single, rate: rate})
	}
}

// slowRate returns the rate below which more connections may help.
func (c *Client) slowRate() float64 {
	if c.LimitRate > 0 {
		return min(fastRate, 0.75*float64(c.LimitRate))
	}
	return fastRate
}

// goBack returns to one connection after the parts have failed, or says why it cannot.
func (s *stream) goBack(cause error) error {
	first := s.parts.first
	s.parts = nil
	switch {
	case !first.isBroken:
		s.file.client.Note("going on with the first connection, since others fail: " + cause.Error())
		s.single.once = false
		s.single.skipTo(s.at)
	case errors.Is(cause, ErrNoRanges):
		s.single.hangUp()
		s.useSingle()
	default:
		return cause
	}
	return nil
}

func (s *stream) Close() error {
	s.cancel()
	if s.parts != nil {
		_ = s.parts.Close() // cannot fail
	}
	s.single.hangUp()
	return nil
}
