package unpack

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"io"
	"os"
	"syscall"
)

// A file is a regular file on its way to disk. It opens with its first write and
// closes with its last.
type file struct {
	*item
	path    string
	out     *os.File
	written int64
}

func (f *file) open() (err error) {
	if f.out == nil {
		// O_NONBLOCK means nothing for a file, but spares the four system calls in
		// which package os would set it and take it back.
		f.out, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, f.Mode|0o200)
	}
	return err
}

func (f *file) write(data []byte) error {
	err := f.open()
	if err == nil && len(data) > 0 {
		_, err = f.out.Write(data)
	}
	return f.advance(data, err)
}

// writeSparse leaves a hole where data is all zeros.
func (f *file) writeSparse(data []byte) error {
	if bytes.Count(data, []byte{0}) < len(data) {
		return f.write(data)
	}
	err := f.open()
	if err == nil {
		_, err = f.out.Seek(int64(len(data)), io.SeekCurrent)
	}
	if err == nil && f.written+int64(len(data)) == f.Size {
		err = f.out.Truncate(f.Size)
	}
	return f.advance(data, err)
}

func (f *file) advance(data []byte, err error) error {
	f.CRC32 = crc32.Update(f.CRC32, crc32.IEEETable, data)
	if f.written += int64(len(data)); f.written == f.Size || err != nil {
		return f.close(err)
	}
	return nil
}

// close returns err, or else its own failure.
func (f *file) close(err error) error {
	if f.out == nil {
		return err
	}
	_ = f.out.Chmod(f.Mode) // undoes the umask; not every file system has modes
	err = cmp.Or(err, f.out.Close())
	f.out = nil
	setTime(f.path, f.modTime)
	return err
}
