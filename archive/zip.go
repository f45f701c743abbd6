package archive

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/deflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// A zipPacker writes a zip. The central directory comes last, and marks the zip
// as complete. Zip has no hard links, so each name must be put as a file.
type zipPacker struct {
	target  *target
	buffer  *bufio.Writer
	writer  *zip.Writer
	encoder *deflate.Encoder
	member  io.Writer // the zip member that the encoder is writing
	warn    func(string)
	ending  int64 // upper bound on the size of the central directory
}

func newZipPacker(ctx context.Context, t *target, opts WriteOptions) *zipPacker {
	z := &zipPacker{target: t, buffer: bufio.NewWriterSize(t, 256<<10), warn: text.OrSilence(opts.OnWarning),
		ending: 256}
	z.writer = zip.NewWriter(z.buffer)
	z.encoder = deflate.NewEncoder(ctx, z, cmp.Or(opts.Level, deflate.DefaultLevel), opts.Threads)
	z.writer.RegisterCompressor(zip.Deflate, func(member io.Writer) (io.WriteCloser, error) {
		z.member = member
		return z.encoder, nil
	})
	return z
}

func (z *zipPacker) Write(p []byte) (int, error) { return z.member.Write(p) }

func (z *zipPacker) put(entry *Entry) error {
	e := entry.raw
	// A zip's dates start in 1980.
	earliest := time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	h := &zip.FileHeader{Name: tarstream.Clean(e.Name), Modified: time.Unix(max(e.ModTime.Unix(), earliest), 0).UTC()}
	switch {
	case e.Kind == tarstream.Metadata, h.Name == "" && e.Kind == tarstream.Directory:
		return nil
	case tarstream.Escapes(e.Name), h.Name == "":
		return refuseInZip(e.Name, "it leads outside the archive")
	case e.Kind == tarstream.HardLink:
		return refuseInZip(e.Name, "it is a hard link")
	case e.Kind == tarstream.Special:
		z.warn(fmt.Sprintf("%s is a device or FIFO, which a zip cannot hold", h.Name))
		return nil
	case e.Kind == tarstream.Directory:
		h.Name += "/"
		h.SetMode(e.Mode | fs.ModeDir)
	case e.Kind == tarstream.Symlink:
		h.SetMode(fs.ModePerm | fs.ModeSymlink)
	default:
		h.Method = zip.Deflate
		h.SetMode(e.Mode)
	}
	z.ending += int64(128 + len(h.Name))
	w, err := z.writer.CreateHeader(h)
	if err != nil {
		return err
	}
	if e.Kind == tarstream.Symlink {
		_, err := io.WriteString(w, e.Link)
		return err
	}
	return e.Content(entry.body, func(span tarstream.Span) error {
		_, err := w.Write(span.Data)
		return cmp.Or(err, z.target.mayGrow(0))
	})
}

func refuseInZip(name, why string) error {
	return fault.New(ErrEntry, "cannot put %s into a zip: %s", name, why).WithHint("leave it out, or write a tar")
}

func (z *zipPacker) endingSize() (int64, error) {
	return z.ending, cmp.Or(z.encoder.Flush(), z.buffer.Flush())
}

func (z *zipPacker) end() error { return cmp.Or(z.writer.Close(), z.buffer.Flush()) }

func (z *zipPacker) stop(abort bool) {
	z.encoder.Stop()
	if !abort {
		return
	}
	// When bsdtar reads a zip from a pipe, it accepts a missing central
	// directory, and also an empty input. It does refuse a truncated member, so
	// start one.
	if z.buffer.Flush() == nil {
		_, _ = io.WriteString(z.target, "PK\x03\x04") // the reader may be gone
	}
}
