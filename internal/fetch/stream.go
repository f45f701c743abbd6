package fetch

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"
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
//
// Other ranges start as a window of parts. Where ranges do not work, any stream
// ends up on a first connection that skips to the wanted bytes (fallback.go).
type stream struct {
	file     *File
	governor *governor
	ctx      context.Context
	cancel   context.CancelFunc
	todo     []Range // the ranges left to read; the first starts at the next byte
	lastEnd  int64   // the largest end of the ranges, or toTheEnd
	end      error   // the error or io.EOF that ended reading

	first   *body    // the first connection; nil while a stream that began with parts reads them
	parts   *window  // nil while the first connection is being read
	standby *standby // may be nil
	tail    *tail    // may be nil

	mayUseParts bool
	race        race
	position    atomic.Int64 // todo[0].Start, for the standby and the watch
	left        atomic.Int64 // the bytes of todo, for the watch

	fallback
}

// Open reads the whole file from its start.
func (f *File) Open(ctx context.Context) io.ReadCloser { return f.OpenAt(ctx, 0) }

// OpenAt reads a file from an offset to its end. If the offset is above zero,
// the file must be gzip, whose CRC is relied on to detect a mix of versions.
func (f *File) OpenAt(ctx context.Context, from int64) io.ReadCloser {
	f.beginWholeReading(from)
	return &wholeStream{stream: f.newStream(ctx, []Range{{Start: from, End: toTheEnd}}), from: from}
}

func (f *File) newStream(ctx context.Context, ranges []Range) *stream {
	s := &stream{file: f, governor: f.client.governor, todo: ranges}
	for i, r := range ranges {
		if i == 0 {
			s.position.Store(r.Start)
		}
		s.lastEnd = max(s.lastEnd, r.End)
		s.left.Add(r.End - r.Start)
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.request()
	s.watch = f.startWatch(s.ctx, s)
	return s
}

func (s *stream) Read(p []byte) (n int, err error) {
	if len(p) == 0 || s.end != nil {
		return 0, s.end
	}
	s.governor.startWait()
	defer s.governor.endWait()
	s.watch.waits.startWait()
	defer s.watch.waits.endWait()
	for n == 0 && s.end == nil {
		switch {
		case len(s.todo) == 0:
			s.end = io.EOF
		case s.parts != nil:
			n, s.end = s.readParts(p[:min(int64(len(p)), s.todo[0].End-s.todo[0].Start)])
		default:
			n, s.end = s.readFirst(p[:min(int64(len(p)), s.todo[0].End-s.todo[0].Start)])
		}
		if s.end != nil && s.end != io.EOF {
			s.end = s.fallBack(s.end)
		}
	}
	if n == 0 {
		return 0, s.end
	}
	s.todo[0].Start += int64(n)
	s.left.Add(-int64(n))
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
	if s.mayUseParts && !s.first.avoidsRanges && s.steer() {
		return 0, nil
	}
	s.first.skipTo(at)
	s.usesRanges.Store(s.first.usesRange())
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
	s.parts = s.file.newWindow(s.route, slices.Clone(s.todo))
	s.standby = s.keepAlive()
	s.race.restart(s.governor.read())
}

// readParts reads from the window, or returns to the first connection.
func (s *stream) readParts(p []byte) (int, error) {
	hasStandby := s.standby != nil && !s.standby.isBroken.Load()
	s.usesRanges.Store(!hasStandby || s.standby.isPartial)
	n, err := s.parts.readBriefly(p)
	if n == 0 && err == nil && hasStandby {
		left := s.todo[0].End - s.todo[0].Start
		if s.race.arePartsLosing(s.governor.read(), s.governor.slice(), left, s.todo[0].Start-s.standby.at.Load()) {
			s.leaveParts()
		}
	}
	return n, err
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

func (s *stream) Close() error {
	s.cancel()
	s.watch.stop()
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
