package osfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// maxPipeSize is Linux's default limit on the pipes of an unprivileged user.
const maxPipeSize = 1 << 20

// EnlargePipe raises a pipe's capacity to the maximum. At the default of 64
// KiB, the two ends spend more time waking each other than moving data.
func EnlargePipe(f *os.File) { resize(f, maxPipeSize) }

// EnlargeOutputPipe raises a pipe's capacity to half the maximum. After a
// signal, [EnlargePipe] adds the other half. That unblocks a write that is
// stuck behind a slow reader, so the bytes that mark the stream as failed can
// be written.
func EnlargeOutputPipe(f *os.File) { resize(f, maxPipeSize/2) }

func resize(f *os.File, size int) {
	if conn, err := f.SyscallConn(); err == nil {
		// This fails harmlessly if f is not a pipe.
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, size) })
	}
}
