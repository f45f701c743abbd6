package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"sync/atomic"
)

// A stream reads some ranges of a file, in one of two ways.
//
// A whole file starts on the first connection: a single reply that runs to the
// end of the file, which is the cheapest way. If the governor finds that more
// connections help, a window of parts takes over. The first connection then
// stays open as a fallback (standby.go), because its reply keeps running even
// if a signed URL expires or the server starts refusing ranges.
type stream struct {
	file     *File
	governor *governor
	ctx      context.Context
	cancel   context.CancelFunc
	todo     []Range // the ranges left to read; the first starts at the next byte
	end      error   // the error or io.EOF that ended reading

	first   *body    // the first connection; for RangesOrWhole, nil until it falls back
	parts   *window  // nil while the first connection is being read
	standby *standby // may be nil
	tail    *tail    // may be nil

	mayUseParts bool
	race        race
	position    atomic.Int64 // todo[0].Start, for the standby
}

// Open reads the whole file from its start.
func (f *File) Open(ctx context.Context) io.ReadCloser { return f.OpenAt(ctx, 0) }

// OpenAt reads a file from an offset to its end. If the offset is above zero,
// the file must be gzip, whose CRC is relied on to detect a mix of versions.
func (f *File) OpenAt(ctx context.Context, from int64) io.ReadCloser {
	f.beginWholeReading(from)
	s := f.newStream(ctx, []Range{{Start: from, End: math.MaxInt64}})
	s.first = &body{file: f, ctx: s.ctx, at: from, end: unknown, budget: retryBudget{furthest: from}}
	return &wholeStream{stream: s, from: from}
}

// RangesOrWhole is Ranges for a reader that must not fail where a plain download succeeds. If the
// server will not serve the ranges, it reads the whole file, and skips what lies between them.
func (f *File) RangesOrWhole(ctx context.Context, ranges []Range) io.ReadCloser {
	s := f.newStream(ctx, slices.DeleteFunc(slices.Clone(ranges), func(r Range) bool { return r.Start == r.End }))
	s.parts = f.newWindow(s.ctx, slices.Clone(s.todo))
	return s
}

func (f *File) newStream(ctx context.Context, ranges []Range) *stream {
	s := &stream{file: f, governor: f.client.governor, todo: ranges}
	s.ctx, s.cancel = context.WithCancel(ctx)
	return s
}

func (s *stream) Read(p []byte) (n int, err error) {
	if len(p) == 0 || s.end != nil {
		return 0, s.end
	}
	s.governor.startWait()
	defer s.governor.endWait()
	for n == 0 && s.end == nil {
		switch {
		case len(s.todo) == 0:
			s.end = io.EOF
		case s.parts != nil:
			n, s.end = s.readParts(p[:min(int64(len(p)), s.todo[0].End-s.todo[0].Start)])
		default:
			n, s.end = s.readFirst(p[:min(int64(len(p)), s.todo[0].End-s.todo[0].Start)])
		}
	}
	if n == 0 {
		return 0, s.end
	}
	s.todo[0].Start += int64(n)
	s.position.Store(s.todo[0].Start)
	if s.todo[0].Start == s.todo[0].End {
		s.todo = s.todo[1:]
	}
	return n, nil
}

// readFirst makes one step on the first connection, which may yield no bytes.
func (s *stream) readFirst(p []byte) (int, error) {
	at := s.todo[0].Start
	if s.tail != nil {
		if n := s.tail.readAt(p, at); n > 0 {
			s.first.hangUp()
			s.mayUseParts, s.todo[0].End = false, s.file.Size()
			return n, nil
		}
		p = s.tail.limit(p, at)
	}
	if s.mayUseParts && s.steer() {
		return 0, nil
	}
	s.first.skipTo(at)
	n, err := s.first.step(p)
	s.file.client.useful.Add(int64(n))
	return n, err
}

// steer follows the governor's advice, and reports whether it has switched to
// parts.
func (s *stream) steer() bool {
	at, size := s.todo[0].Start, s.file.Size()
	if s.first.skip > 0 { // the first connection is still skipping what the parts fetched
		if !s.race.isFirstLosing(s.governor.read(), size-at, s.first.skip) {
			return false
		}
		s.governor.restore(s.race.connections)
		s.useParts()
		return true
	}
	if s.tail.hasFailed() {
		s.mayUseParts = !errors.Is(s.tail.err, ErrNoRanges)
	}
	s.governor.review(size - at)
	shouldUseParts, trial := s.governor.advice()
	if shouldUseParts {
		s.race.firstRate = s.governor.soloRate()
		s.useParts()
	} else if trial != nil && (s.tail == nil || s.tail.trial != trial) {
		s.tail.discard()
		s.tail = s.fetchTail(Range{Start: max(at, size-s.governor.tailSize(trial)), End: size}, trial)
	}
	return shouldUseParts
}

func (s *stream) useParts() {
	s.tail.discard()
	s.tail, s.todo[0].End = nil, s.file.Size()
	s.position.Store(s.todo[0].Start)
	s.parts = s.file.newWindow(s.ctx, slices.Clone(s.todo))
	s.standby = s.keepAlive()
	s.race.restart(s.governor.read())
}

// readParts reads from the window, or returns to the first connection.
func (s *stream) readParts(p []byte) (int, error) {
	n, err := s.parts.readBriefly(p)
	switch {
	case n > 0 && s.standby == nil, s.ctx.Err() != nil:
		return n, cmp.Or(err, context.Cause(s.ctx))
	case err != nil:
		return 0, s.fallBack(err)
	case n == 0 && s.standby != nil && !s.standby.isBroken.Load():
		left := s.todo[0].End - s.todo[0].Start
		if s.race.arePartsLosing(s.governor.read(), s.governor.slice(), left, s.todo[0].Start-s.standby.at.Load()) {
			s.leaveParts()
		}
	}
	return n, nil
}

// leaveParts closes the window and returns to one connection. It reports
// whether the first connection is still open.
func (s *stream) leaveParts() (isOpen bool) {
	_ = s.parts.Close() // cannot fail
	s.file.client.useful.Add(-s.parts.unread)
	s.parts = nil
	isOpen = s.standby.stop()
	s.standby = nil
	s.race.connections = s.governor.fallBack()
	s.race.restart(s.governor.read())
	return isOpen
}

// fallBack returns to one connection after the parts have failed, or says why it cannot.
func (s *stream) fallBack(cause error) error {
	s.mayUseParts = false
	switch at := s.todo[0].Start; {
	case s.leaveParts():
		s.file.client.OnNote("continuing on the first connection, since others fail: " + cause.Error())
	case isRefusal(cause):
		s.file.client.OnNote("reading from the start of the file, since requests for ranges fail: " + cause.Error())
		s.first = &body{file: s.file, ctx: s.ctx, at: at, end: unknown, avoidsRanges: true, budget: retryBudget{furthest: at}}
	default:
		return cause
	}
	return nil
}

func (s *stream) Close() error {
	s.cancel()
	s.tail.close()
	if s.parts != nil {
		_ = s.parts.Close() // cannot fail
	}
	s.standby.stop()
	if s.first != nil {
		s.first.hangUp()
	}
	return nil
}

// A wholeStream reads to the end of a file whose size it learns from the first reply.
type wholeStream struct {
	*stream
	from     int64
	hasBegun bool
	needsSum bool // sum is needed, for comparison with a second read
	sum      uint32
}

func (s *wholeStream) Read(p []byte) (int, error) {
	n, err := s.stream.Read(p)
	if !s.hasBegun && n > 0 {
		// Without a strong ETag, only gzip's checksum shows that several replies are of one file.
		isStrong, isGzip := s.file.known().isStrong(), s.from > 0 || bytes.HasPrefix(p[:n], []byte("\x1f\x8b"))
		s.hasBegun, s.needsSum = true, !isStrong || !isGzip
		s.mayUseParts = (isStrong || isGzip) && s.file.Size() != unknown && s.file.client.Connections != 1
	}
	if s.needsSum {
		s.sum = crc32.Update(s.sum, crc32.IEEETable, p[:n])
	}
	if err == io.EOF && s.needsSum {
		s.needsSum = false // a repeated io.EOF must not count as a second read
		if changed := s.file.compare(s.sum); changed != nil {
			s.end = s.file.failed(changed)
			return n, s.end
		}
	}
	return n, err
}
