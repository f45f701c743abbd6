package osfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// mostRoom is the largest pipe that a user may have by default.
const mostRoom = 1 << 20

// EnlargePipe gives an input all the room that it may have. At 64 KiB, the two ends
// of a pipe spend more time waking each other than on the data.
func EnlargePipe(f *os.File) { resize(f, mostRoom) }

// EnlargeOutputPipe keeps half the room back. [EnlargePipe] can then let a write that is
// stuck behind a slow reader finish, and the stream end as a failed one must.
func EnlargeOutputPipe(f *os.File) { resize(f, mostRoom/2) }

func resize(f *os.File, size int) {
	if conn, err := f.SyscallConn(); err == nil {
		// It fails for what is no pipe, and then nothing is lost.
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, size) })
	}
}
