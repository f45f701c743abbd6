package tarstream

import (
	"archive/tar"
	"bytes"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// madeSpanSize is how much of a reader's content is held at a time.
const madeSpanSize = 256 << 10

// Make returns a new entry, owned by user 0. For a File, content is read when
// the Body is read.
func Make(info Info, mode fs.FileMode, modTime time.Time, content io.Reader) (*Entry, *Body, error) {
	types := map[Kind]byte{File: tar.TypeReg, Directory: tar.TypeDir, Symlink: tar.TypeSymlink, HardLink: tar.TypeLink}
	if info.Kind == Directory {
		info.Name = strings.TrimSuffix(info.Name, "/") + "/"
	}
	if info.Kind != File {
		info.Size = 0
	}
	if types[info.Kind] == 0 || info.Size > 0 && content == nil {
		return nil, nil, fault.Usage("cannot make the entry %s: it must be a file with its content, a directory or a link", info.Name)
	}
	var header bytes.Buffer
	err := tar.NewWriter(&header).WriteHeader(&tar.Header{
		Typeflag: types[info.Kind], Name: info.Name, Linkname: info.Link, Size: info.Size, Mode: int64(mode.Perm()), ModTime: modTime,
	})
	if err != nil {
		return nil, nil, fault.Usage("cannot make the entry %s: %w", info.Name, err)
	}
	e := &Entry{Info: info, Mode: mode.Perm(), ModTime: modTime, header: header.Bytes(), stored: info.Size, made: true}
	return e, &Body{made: &madeContent{name: info.Name, reader: content, left: info.Size}, end: padded(info.Size)}, nil
}

// A madeContent reads exactly the size that its header states, and then pads it.
type madeContent struct {
	name   string
	reader io.Reader
	left   int64
	buffer []byte
	crc    uint32
}

func (m *madeContent) next(most int64) (Span, error) {
	if m.left == 0 {
		return Span{Data: make([]byte, most), Offset: piece.Made}, nil
	}
	if m.buffer == nil {
		m.buffer = make([]byte, min(m.left, madeSpanSize))
	}
	data := m.buffer[:min(most, m.left, madeSpanSize)]
	if _, err := io.ReadFull(m.reader, data); err != nil {
		return Span{}, m.explain(err)
	}
	m.crc, m.left = crc32.Update(m.crc, crc32.IEEETable, data), m.left-int64(len(data))
	if m.left == 0 {
		return Span{Data: data, Offset: piece.Made}, m.checkEnd()
	}
	return Span{Data: data, Offset: piece.Made}, nil
}

func (m *madeContent) checkEnd() error {
	switch _, err := io.ReadFull(m.reader, make([]byte, 1)); err {
	case io.EOF:
		return nil
	case nil:
		return m.wrongSize()
	default:
		return m.explain(err)
	}
}

func (m *madeContent) explain(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return m.wrongSize()
	}
	return fault.Failed("cannot read %s: %w", m.name, fault.Bare(err)).WithHint("check the file and run again")
}

func (m *madeContent) wrongSize() error {
	return fault.Failed("%s changed its size while it was read", m.name).WithHint("run again once nothing is writing to it")
}

// CRC32 returns the checksum of what has been read of a Body from Make.
func (b *Body) CRC32() uint32 {
	if b == nil || b.made == nil {
		return 0
	}
	return b.made.crc
}

// IsLargeFile reports whether the body is a file on disk that is worth [Body.CopyFile].
func (b *Body) IsLargeFile() bool {
	if b.made == nil || b.made.left <= madeSpanSize {
		return false
	}
	f, ok := b.made.reader.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}

// CopyFile lets the kernel copy the content. On Linux that uses
// copy_file_range, which may share the disk blocks. Another goroutine reads the
// file at the same time to compute its checksum.
func (b *Body) CopyFile(out *os.File) error {
	m, source := b.made, b.made.reader.(*os.File)
	start, err := source.Seek(0, io.SeekCurrent)
	if err != nil {
		return m.explain(err)
	}
	sum := crc32.NewIEEE()
	var summing errgroup.Group
	summing.Go(func() error {
		_, err := io.CopyBuffer(sum, io.NewSectionReader(source, start, m.left), make([]byte, madeSpanSize))
		return err
	})
	_, copyErr := io.CopyN(out, source, m.left)
	if err := summing.Wait(); err != nil {
		return m.explain(err)
	}
	if copyErr == io.EOF {
		return m.wrongSize()
	} else if copyErr != nil {
		return copyErr
	}
	m.crc, m.left, b.at = sum.Sum32(), 0, b.end
	return m.checkEnd()
}
