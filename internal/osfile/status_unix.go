//go:build unix

package osfile

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// These functions make system calls directly. For the many small files of a
// tree, the overhead of package os would equal the cost of reading them.

// Lstat returns the Status of a path, without following a symlink at its end.
func Lstat(path string) (Status, error) {
	var stat unix.Stat_t
	_, err := Retrying(func() (int, error) { return 0, unix.Lstat(path, &stat) })
	return statusOf(&stat), err
}

// Scan passes the content of a regular file to consume, one buffer at a time.
// For any other path it only returns the Status. The Status is taken before the
// file is read.
func Scan(path string, buffer []byte, consume func([]byte)) (Status, error) {
	fd, err := Retrying(func() (int, error) {
		return unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	})
	if err != nil {
		return Status{}, err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return Status{}, err
	}
	status := statusOf(&stat)
	for left := status.Size; left > 0 && status.Mode.IsRegular(); {
		n, err := Retrying(func() (int, error) { return unix.Read(fd, buffer[:min(left, int64(len(buffer)))]) })
		if err != nil || n == 0 {
			return status, errors.Join(err, errors.New("it cannot be read to its end"))
		}
		consume(buffer[:n])
		left -= int64(n)
	}
	return status, nil
}

// Retrying repeats a call that a signal has interrupted, as happens on network file systems.
func Retrying(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

//nolint:unconvert // the fields have other widths on other systems
func statusOf(stat *unix.Stat_t) Status {
	mode := fs.FileMode(stat.Mode).Perm()
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		if stat.Mode&unix.S_ISUID != 0 {
			mode |= fs.ModeSetuid
		}
		if stat.Mode&unix.S_ISGID != 0 {
			mode |= fs.ModeSetgid
		}
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	return Status{
		ID: FileID{uint64(stat.Dev), uint64(stat.Ino)}, Size: stat.Size, ModTime: stat.Mtim.Nano(), ChangeTime: stat.Ctim.Nano(),
		Mode: mode, Names: uint32(stat.Nlink), Owner: int32(stat.Uid),
	}
}
