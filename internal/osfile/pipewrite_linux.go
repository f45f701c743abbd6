package osfile

import (
	"context"
	"io"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// atomicSize is PIPE_BUF. The kernel never splits a write of up to this size.
	atomicSize = 4096

	// The first pause is about what a fast reader takes for a quarter of the pipe.
	firstPause   = 200 * time.Microsecond
	shortPause   = time.Millisecond
	longestPause = 5 * time.Millisecond
)

// WholeWrites returns a writer to f. If f is a pipe, it is enlarged, and each Write waits until the
// pipe has room for all of it. Cancelling ctx ends that wait, and nothing of that Write is written.
//
// A write to a full pipe would instead hand over a page at a time. A kill could then cut the stream at
// any page, and the writer would be woken for each small read, which for tar is 10 KiB.
func WholeWrites(ctx context.Context, f *os.File) io.Writer {
	conn, err := f.SyscallConn()
	if err != nil {
		return f
	}
	EnlargePipe(f)
	var capacity int
	_ = conn.Control(func(fd uintptr) { capacity, _ = unix.FcntlInt(fd, unix.F_GETPIPE_SZ, 0) })
	if capacity <= 0 { // f is no pipe
		return f
	}
	// A pipe's capacity is in pages, and each write may leave one of them partly empty.
	return &pipeWriter{ctx: ctx, file: f, conn: conn, usable: capacity / 4 * 3, queued: capacity}
}

type pipeWriter struct {
	ctx    context.Context
	file   *os.File
	conn   syscall.RawConn
	usable int // how many bytes surely fit
	queued int // at least as many bytes as are in the pipe
}

func (w *pipeWriter) Write(p []byte) (int, error) {
	if len(p) > atomicSize && len(p) <= w.usable && !w.fits(len(p)) {
		var cancelled error
		// If it fails, so does the write.
		_ = w.conn.Control(func(fd uintptr) { cancelled = w.awaitRoom(int(fd), len(p)) })
		if cancelled != nil {
			return 0, cancelled
		}
	}
	w.queued += len(p)
	return w.file.Write(p)
}

func (w *pipeWriter) fits(size int) bool { return w.queued+size <= w.usable }

// awaitRoom polls, because Linux can only wake a writer as soon as a single page is free.
func (w *pipeWriter) awaitRoom(fd, size int) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		queued, err := unix.IoctlGetUint32(fd, unix.TIOCINQ)
		if w.queued = int(queued); err != nil || w.fits(size) {
			return nil
		}
		if w.ctx.Err() != nil {
			return context.Cause(w.ctx)
		}
		if pause < shortPause {
			sleepInPlace(pause)
		} else if hasLostReader(fd, pause) {
			return nil // the write reports it
		}
	}
}

// sleepInPlace sleeps without telling Go's scheduler. That would give the processor to a decoder,
// although the pipe's reader needs it now, and take thousands of thread switches a second to do so.
func sleepInPlace(pause time.Duration) {
	duration := unix.NsecToTimespec(pause.Nanoseconds())
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&duration)), 0, 0) // a signal only shortens it
}

// hasLostReader waits for up to timeout for the pipe's reader to go.
func hasLostReader(fd int, timeout time.Duration) bool {
	duration := unix.NsecToTimespec(timeout.Nanoseconds())
	ready, _ := unix.Ppoll([]unix.PollFd{{Fd: int32(fd)}}, &duration, nil) // with no events, only an error ends it
	return ready > 0
}
