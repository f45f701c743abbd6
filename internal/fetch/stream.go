package fetch

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
)

// One connection counts as slow when, over a trial of this length, the reader
// mostly waited for it and got less than this rate.
const (
	trialTime = 150 * time.Millisecond
	slowRate  = 150e6 // bytes a second
)

// A stream reads a whole file. It starts on one connection, which costs the
// least, and moves on to a window of parts when that would be faster.
type stream struct {
	file *File
	ctx  context.Context
	at   int64
	sum  uint32
	end  error // what Read has ended with

	single   *body
	parts    *window
	handOver int64 // where single stops and parts goes on
	mayWiden bool

	trialStart time.Time
	trialFrom  int64
	waited     time.Duration
}

// Open reads the whole file from its start.
func (f *File) Open(ctx context.Context) io.ReadCloser {
	s := &stream{file: f, ctx: ctx, mayWiden: f.client.Connections != 1}
	s.useSingle()
	return s
}

func (s *stream) useSingle() {
	s.single = &body{file: s.file, ctx: s.ctx, at: s.at, end: unknown}
	s.single.budget = retryBudget{client: s.file.client, furthest: s.at}
}

func (s *stream) Read(p []byte) (int, error) {
	if len(p) == 0 || s.end != nil { // a second end must not count as a second reading
		return 0, s.end
	}
	n, err := s.read(p)
	s.at += int64(n)
	s.sum = crc32.Update(s.sum, crc32.IEEETable, p[:n])
	if err == io.EOF {
		if changed := s.file.compare(s.sum); changed != nil {
			err = s.single.budget.wait(s.ctx, s.file.url, changed, s.at)
		}
	}
	s.end = err
	return n, err
}

func (s *stream) read(p []byte) (int, error) {
	if s.parts != nil && s.at == s.handOver {
		// The first connection is given up only for ones that work.
		if s.parts.head().refused() {
			s.dropParts()
		} else {
			s.single.hangUp()
		}
	}
	if s.parts != nil && s.at >= s.handOver {
		n, err := s.parts.Read(p)
		if !errors.Is(err, archive.ErrNoRanges) {
			return n, err
		}
		s.dropParts()
		s.useSingle()
	}
	if s.parts != nil {
		p = p[:min(int64(len(p)), s.handOver-s.at)]
	}

	start := time.Now()
	n, err := s.single.Read(p)
	if s.at == 0 {
		// Without a strong ETag, only gzip's checksum spares a second reading.
		known := s.file.known()
		s.mayWiden = s.mayWiden && (known.isStrong() || bytes.HasPrefix(p[:n], []byte("\x1f\x8b")))
		s.trialStart, start = time.Now(), time.Now()
	}
	if err == nil && s.mayWiden && (s.file.client.Connections > 1 || s.single.budget.failures > 0 || s.isSlow(start)) {
		s.widen(s.at + int64(n))
	}
	return n, err
}

func (s *stream) isSlow(readStart time.Time) bool {
	s.waited += time.Since(readStart)
	elapsed := time.Since(s.trialStart)
	if elapsed < trialTime {
		return false
	}
	slow := s.waited > elapsed*3/4 && float64(s.at-s.trialFrom) < slowRate*elapsed.Seconds()
	s.trialStart, s.trialFrom, s.waited = time.Now(), s.at, 0
	return slow
}

// widen starts the parts, and leaves the first connection something to do
// meanwhile.
func (s *stream) widen(at int64) {
	const lead = 2 << 20
	s.mayWiden, s.handOver = false, at+lead
	if size := s.file.Size(); size > s.handOver+lead {
		s.parts = s.file.newWindow(s.ctx, []archive.Range{{Start: s.handOver, End: size}})
	}
}

func (s *stream) dropParts() {
	if s.parts != nil {
		_ = s.parts.Close() // cannot fail
		s.parts = nil
	}
}

func (s *stream) Close() error {
	s.dropParts()
	s.single.hangUp()
	return nil
}
