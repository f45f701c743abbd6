package osfile

import (
	"cmp"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"time"
)

// Copy makes a new file with the content of another, and returns the CRC-32 of what it has copied.
func Copy(from, to string, mode fs.FileMode, modTime time.Time) (crc uint32, err error) {
	source, err := os.Open(from)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	sum := crc32.NewIEEE()
	_, err = io.Copy(io.MultiWriter(out, sum), source)
	if err := cmp.Or(err, out.Close()); err != nil {
		return 0, err
	}
	_ = SetAttributes(to, mode, modTime) // not every file system has modes and times
	return sum.Sum32(), nil
}

// SetAttributes gives a path its mode and its time of modification.
func SetAttributes(path string, mode fs.FileMode, modTime time.Time) error {
	return cmp.Or(os.Chtimes(path, time.Time{}, modTime), os.Chmod(path, mode))
}
