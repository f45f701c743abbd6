package archive

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// A stream can be read once.
type stream struct {
	reader io.Reader
	name   string
	owned  *os.File
}

// Stream returns the source that reads r once. Its name is "stdin".
//
// If a Reader stops early, a blocked Read is interrupted if r is an *os.File,
// or by r's SetReadDeadline or Close method. Otherwise the Reader waits for
// that Read to return.
func Stream(r io.Reader) Source { return &stream{reader: r, name: "stdin"} }

func (s *stream) Name() string                  { return s.name }
func (s *stream) client() *fetch.Client         { return nil }
func (s *stream) Confirm(context.Context) error { return nil }

func (s *stream) Size() int64 {
	if f, ok := s.reader.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return -1
}

func (s *stream) Close() {
	if s.owned != nil {
		_ = s.owned.Close() // it was only read
	}
}

func (s *stream) Open(ctx context.Context) io.ReadCloser {
	if f, ok := s.reader.(*os.File); ok {
		osfile.EnlargePipe(f)
		return io.NopCloser(explained{osfile.Interruptible(ctx, f), s.name})
	}
	return io.NopCloser(explained{interruptible{ctx, s.reader}, s.name})
}

// An interruptible ends a Read that is waiting when its context is cancelled,
// by whatever means the reader offers.
type interruptible struct {
	ctx    context.Context
	reader io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	done := make(chan struct{})
	stop := context.AfterFunc(r.ctx, func() {
		defer close(done)
		// Errors are ignored: if the interruption fails, the Read just keeps
		// waiting.
		switch waiting := r.reader.(type) {
		case interface{ SetReadDeadline(t time.Time) error }:
			_ = waiting.SetReadDeadline(time.Now())
		case io.Closer:
			_ = waiting.Close()
		}
	})
	n, err := r.reader.Read(p)
	if !stop() {
		<-done
		return n, context.Cause(r.ctx)
	}
	return n, err
}
