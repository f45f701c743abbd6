package osfile

import (
	"context"
	"io/fs"
	"os"
	"syscall"
)

// Open is os.OpenFile for a file that exists. Opening a FIFO waits for its other
// end, and cancelling ctx ends that wait.
func Open(ctx context.Context, path string, flag int) (*os.File, error) {
	if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return os.OpenFile(path, flag, 0)
	}
	opened, released := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(released)
		// Only opening the FIFO's other end can wake the blocked open.
		if both, err := os.OpenFile(path, os.O_RDWR|syscall.O_NONBLOCK, 0); err == nil {
			<-opened
			_ = both.Close() // no data was written
		}
	})
	f, err := os.OpenFile(path, flag, 0)
	close(opened)
	if stop() {
		return f, err
	}
	<-released
	_ = f.Close() // no data was written; Close accepts a nil file
	return nil, context.Cause(ctx)
}
