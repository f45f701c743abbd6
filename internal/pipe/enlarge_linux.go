package pipe

import (
	"os"

	"golang.org/x/sys/unix"
)

// Enlarge gives f the most room that a user's pipe may have by default. At
// 64 KiB, the two ends spend more time waking each other than on the data.
func Enlarge(f *os.File) {
	const size = 1 << 20
	if conn, err := f.SyscallConn(); err == nil {
		// It fails for what is no pipe, and then nothing is lost.
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, size) })
	}
}
