//go:build unix

package osfile

import (
	"context"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Interruptible returns a reader of f whose Read returns soon after ctx is
// cancelled.
//
// Read deadlines need a non-blocking descriptor, and that flag would affect
// every process that shares the descriptor. So the reader waits in poll
// instead, with a short timeout.
func Interruptible(ctx context.Context, f *os.File) io.Reader { return reader{ctx, f} }

type reader struct {
	ctx  context.Context
	file *os.File
}

func (r reader) Read(p []byte) (int, error) {
	conn, err := r.file.SyscallConn()
	for waiting := true; waiting && err == nil; {
		if r.ctx.Err() != nil {
			return 0, context.Cause(r.ctx)
		}
		err = conn.Control(func(fd uintptr) {
			const milliseconds = 50
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, milliseconds)
			waiting = ready == 0 && err == nil || err == unix.EINTR
		})
	}
	return r.file.Read(p)
}
