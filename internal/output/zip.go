package output

import (
	"archive/zip"
	"bufio"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/deflate"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
)

// A zipOutput writes a zip. Its directory comes last, and no reader takes a zip
// without one. It has no hard links, so it must be given each name as a file.
type zipOutput struct {
	target  *target
	buffer  *bufio.Writer
	writer  *zip.Writer
	encoder *deflate.Encoder
	member  io.Writer // where the encoder writes at present
	warn    func(string)
	ending  int64 // no less than the directory will take
	ended   bool
}

func newZip(t *target, s Spec) Output {
	o := &zipOutput{target: t, buffer: bufio.NewWriterSize(t, 256<<10), warn: s.Warn, ending: 256}
	o.writer = zip.NewWriter(o.buffer)
	o.encoder = deflate.NewEncoder(o, cmp.Or(s.Level, deflate.DefaultLevel), s.Threads)
	o.writer.RegisterCompressor(zip.Deflate, func(member io.Writer) (io.WriteCloser, error) {
		o.member = member
		return o.encoder, nil
	})
	return o
}

func (o *zipOutput) Write(p []byte) (int, error) { return o.member.Write(p) }

func (*zipOutput) Observe(*piece.Piece, int64) {}

func (o *zipOutput) Put(e *tarstream.Entry, body *tarstream.Body) error {
	// A zip's dates start in 1980.
	earliest := time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	h := &zip.FileHeader{Name: tarstream.Clean(e.Name), Modified: time.Unix(max(e.ModTime.Unix(), earliest), 0).UTC()}
	switch {
	case e.Kind == tarstream.Metadata, h.Name == "" && e.Kind == tarstream.Directory:
		return nil
	case tarstream.Escapes(e.Name), h.Name == "", e.Kind == tarstream.HardLink:
		return fault.Failed("cannot put %s into a zip: it leads outside the archive", e.Name).
			WithHint("leave it out with --drop, or write a tar")
	case e.Kind == tarstream.Special:
		o.warn(fmt.Sprintf("%s is a device or FIFO, which a zip cannot hold", h.Name))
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
	o.ending += int64(128 + len(h.Name))
	w, err := o.writer.CreateHeader(h)
	if err == nil && e.Kind == tarstream.Symlink {
		_, err = io.WriteString(w, e.Link)
	}
	if err != nil {
		return err
	}
	return e.Content(body, func(span tarstream.Span) error {
		_, err := w.Write(span.Data)
		return cmp.Or(err, o.target.fits(0))
	})
}

func (o *zipOutput) Commit(End) (Result, error) {
	if o.target.streams && o.target.limit > 0 {
		if err := cmp.Or(o.encoder.Flush(), o.buffer.Flush(), o.target.fits(o.ending)); err != nil {
			return Result{}, err
		}
	}
	o.ended = true
	if err := cmp.Or(o.writer.Close(), o.buffer.Flush()); err != nil {
		return Result{}, err
	}
	return o.target.commit()
}

func (o *zipOutput) Close() {
	o.encoder.Stop()
	if !o.ended && o.target.streams {
		// bsdtar reads a zip from a pipe without its directory, and takes an empty
		// input too. It does refuse a file that ends early.
		if o.buffer.Flush() == nil && o.target.size.Load() == 0 {
			writeBreak(o.target.writer)
		} else {
			_, _ = io.WriteString(o.target, "PK\x03\x04")
		}
	}
	o.target.close()
}
