package unpack

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// A file is a regular file on its way to disk. It opens with its first write and
// closes with its last.
type file struct {
	*item
	path    string
	mask    creationMask
	out     *os.File
	written int64
}

// firstMode is the mode that the file is created with, which must allow writing.
func (f *file) firstMode() fs.FileMode { return f.Mode | 0o200 }

func (f *file) needsChmod() bool { return f.mask.needsChmod(f.firstMode(), f.Mode) }

func (f *file) open() (err error) {
	if f.out == nil {
		// O_NONBLOCK has no effect on a regular file, but saves the four system
		// calls with which package os would set and clear it.
		f.out, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, f.firstMode())
	}
	return err
}

// write writes the next data. crc is the CRC of data if the decoder has
// computed it, and otherwise zero.
func (f *file) write(data []byte, crc uint32) error {
	if int64(len(data)) == f.Size {
		f.CRC32 = crc32.ChecksumIEEE(data)
		return f.writeWhole(data)
	}
	if err := f.open(); err != nil {
		return err
	}
	_, err := f.out.Write(data)
	return f.advance(data, crc, err)
}

// copyFrom writes all of a file that is on disk already.
func (f *file) copyFrom(body *tarstream.Body) error {
	if err := f.open(); err != nil {
		return err
	}
	err := body.CopyFile(f.out)
	f.CRC32 = body.CRC32()
	return f.close(err)
}

// writeSparse leaves a hole where data is all zeros.
func (f *file) writeSparse(data []byte) error {
	if bytes.Count(data, []byte{0}) < len(data) {
		return f.write(data, 0)
	}
	if err := f.open(); err != nil {
		return err
	}
	end, err := f.out.Seek(int64(len(data)), io.SeekCurrent)
	if err != nil || end < f.Size {
		return f.advance(data, 0, err)
	}
	return f.advance(data, 0, f.out.Truncate(f.Size))
}

func (f *file) advance(data []byte, crc uint32, err error) error {
	if crc != 0 {
		f.CRC32 = piece.CombineCRC(f.CRC32, crc, len(data))
	} else {
		f.CRC32 = crc32.Update(f.CRC32, crc32.IEEETable, data)
	}
	f.written += int64(len(data))
	if f.written == f.Size || err != nil {
		return f.close(err)
	}
	return nil
}

// close sets the file's mode and time, and closes it. It returns err if that is
// not nil, or else the error from closing.
func (f *file) close(err error) error {
	if f.out == nil {
		return err
	}
	if f.needsChmod() {
		_ = f.out.Chmod(f.Mode) // not every file system has modes
	}
	err = cmp.Or(err, f.out.Close())
	f.out = nil
	setTime(f.path, f.ModTime)
	return err
}
