package fetch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

// The causes with which a watch interrupts a stream.
var (
	errAskAgain   = errors.New("the requests are repeated")
	errSlowRanges = errors.New("they are much slower than a plain download")
)

// A fallback is the state with which a stream gives up ranges that fail or are
// slow. The stream then takes the same bytes from a plain download, and skips
// what lies between them, so its reader notices nothing.
type fallback struct {
	watch      *watch
	usesRanges atomic.Bool // the stream is waiting for a range, and has no plain connection to return to
	budget     retryBudget // for the plain download

	// route is the context of the stream's current connections. The watch cancels
	// it, and the stream then makes new ones.
	route     context.Context
	mu        sync.Mutex
	interrupt context.CancelCauseFunc
}

func (s *stream) remaining() (left, end int64) {
	switch {
	case !s.usesRanges.Load():
		return 0, s.lastEnd
	case s.lastEnd == toTheEnd:
		return max(1, s.file.Size()-s.position.Load()), toTheEnd
	}
	return s.left.Load(), s.lastEnd
}

func (s *stream) askAgain() { s.interruptWith(errAskAgain) }
func (s *stream) giveWay()  { s.interruptWith(errSlowRanges) }

func (s *stream) interruptWith(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interrupt(cause)
}

// newRoute closes the stream's connections, and makes a context for the next.
func (s *stream) newRoute() {
	if s.parts != nil {
		s.interruptWith(nil)
		s.leaveParts()
	}
	s.tail.discard()
	if s.first != nil {
		s.first.hangUp()
	}
	s.tail, s.first = nil, nil
	s.mu.Lock()
	defer s.mu.Unlock()
	s.route, s.interrupt = context.WithCancelCause(s.ctx)
}

// request asks for what is left to read in the usual way: with one request if
// that runs to the end of the file, and else in parts.
func (s *stream) request() {
	s.newRoute()
	if s.lastEnd != toTheEnd {
		s.parts = s.file.newWindow(s.route, slices.Clone(s.todo))
		return
	}
	at := s.todo[0].Start
	s.first = &body{file: s.file, ctx: s.route, at: at, end: unknown, budget: retryBudget{furthest: at}}
}

// fallBack finds another way to read after the current one has failed. It
// returns an error if there is none.
func (s *stream) fallBack(cause error) error {
	interruption := context.Cause(s.route)
	switch {
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case interruption == errAskAgain:
		s.request()
		return nil
	case interruption == errSlowRanges:
		return s.readPlainly(errSlowRanges)
	case s.parts == nil && s.first.avoidsRanges:
		return s.retryAfterPlain(cause)
	case s.standby != nil:
		s.mayUseParts = false
		if isOpen := s.leaveParts(); isOpen {
			s.file.client.OnNote("continuing on the first connection, since others fail: " + cause.Error())
			return nil
		}
	case !s.usesRanges.Load():
		return cause
	}
	if retryAfter(cause) > 0 { // the server has asked for no further request
		return cause
	}
	return s.readPlainly(cause)
}

// readPlainly replaces the ranges with a plain download.
func (s *stream) readPlainly(cause error) (err error) {
	s.usesRanges.Store(false)
	s.newRoute()
	s.first, err = s.file.connectPlain(s.route)
	switch {
	case err != nil && errors.Is(cause, ErrGaveUp):
		return cause // the server is down, and has been waited for already
	case err != nil:
		return s.retryAfterPlain(err)
	}
	if s.lastEnd != toTheEnd {
		s.first.end = s.lastEnd
	}
	s.file.client.noteFallback.Do(func() {
		s.file.client.OnNote("reading from the start of the file, since requests for ranges fail: " + cause.Error())
	})
	return nil
}

// retryAfterPlain returns to ranges after the plain download has failed. They
// may work by now, and a new plain download would have to start from the first byte.
func (s *stream) retryAfterPlain(cause error) error {
	if err := s.budget.wait(s.ctx, s.file, cause, s.todo[0].Start, false); err != nil {
		return err
	}
	s.request()
	return nil
}
