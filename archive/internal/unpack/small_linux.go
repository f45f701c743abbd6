package unpack

import (
	"cmp"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// writeWhole creates a file from one slice, with raw system calls. For the many
// small files of a tree, an os.File would cost nearly as much as the write
// itself, and setting the time by path would look the file up a second time.
func (f *file) writeWhole(data []byte) error {
	fd, err := osfile.Retrying(func() (int, error) {
		return unix.Open(f.path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, uint32(f.firstMode()))
	})
	if err != nil {
		return err
	}
	for len(data) > 0 && err == nil {
		var n int
		n, err = osfile.Retrying(func() (int, error) { return unix.Write(fd, data) })
		data = data[max(n, 0):]
	}
	// Not every file system has modes and times.
	if f.needsChmod() {
		_ = unix.Fchmod(fd, uint32(f.Mode))
	}
	if modTime, rangeErr := unix.TimeToTimespec(f.ModTime); rangeErr == nil && !f.ModTime.IsZero() {
		times := [2]unix.Timespec{{Nsec: unix.UTIME_OMIT}, modTime}
		_, _, _ = unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(fd), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0) // with no path, it is futimens
	}
	return cmp.Or(err, unix.Close(fd))
}
