package osfile

import (
	"context"
	"io"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// Interruptible returns a reader of f whose Read returns soon after ctx is
// cancelled.
func Interruptible(ctx context.Context, f *os.File) io.Reader { return reader{ctx, f} }

type reader struct {
	ctx  context.Context
	file *os.File
}

func (r reader) Read(p []byte) (int, error) {
	returned, done := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(r.ctx, func() {
		defer close(done)
		// Cancel repeatedly, since the read may not have begun yet.
		for {
			_ = windows.CancelIoEx(windows.Handle(r.file.Fd()), nil)
			select {
			case <-returned:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	})
	n, err := r.file.Read(p)
	close(returned)
	if !stop() {
		<-done
		return n, context.Cause(r.ctx)
	}
	return n, err
}
