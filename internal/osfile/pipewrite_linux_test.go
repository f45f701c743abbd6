package osfile

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"testing"
)

func TestAWriteThatDoesNotFitIntoAPipe(t *testing.T) {
	t.Parallel()
	const size = 500 << 10 // the pipe takes one such write, but not two
	cause := errors.New("enough")
	for _, tt := range []struct {
		why     string
		release func(reader *os.File, cancel context.CancelCauseFunc)
		written int
		err     error
	}{
		{"is read", func(r *os.File, _ context.CancelCauseFunc) { _, _ = io.CopyN(io.Discard, r, size) }, size, nil},
		{"is cancelled", func(_ *os.File, cancel context.CancelCauseFunc) { cancel(cause) }, 0, cause},
		{"loses its reader", func(r *os.File, _ context.CancelCauseFunc) { _ = r.Close() }, 0, syscall.EPIPE},
	} {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancelCause(t.Context())
		out := WholeWrites(ctx, w)
		if _, err := out.Write(make([]byte, size)); err != nil {
			t.Fatal(err)
		}
		go tt.release(r, cancel)
		if written, err := out.Write(make([]byte, size)); written != tt.written || !errors.Is(err, tt.err) {
			t.Errorf("if it %s: wrote %d bytes: %v", tt.why, written, err)
		}
		cancel(nil)
		_, _ = r.Close(), w.Close()
	}
}
