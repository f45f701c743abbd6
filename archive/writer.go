package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// WriteOptions says how to write an archive.
type WriteOptions struct {
	Format  Format // empty means by the path's extension, or else FormatTar
	Level   int    // compression level; zero means the default, and lets gzip be spliced
	Threads int    // zero means the CPUs that the process may use; the bytes do not depend on it
	MaxSize int64  // limit on the archive's size, enforced with a [SizeError]; zero means no limit
	Digest  bool   // compute Result.SHA256

	// OnWarning is told of entries that are left out, such as a FIFO in a zip. It
	// may be nil.
	OnWarning func(string)
}

// A Writer is the [Sink] of an archive. A zip cannot hold a HardLink, so give it
// each name as a File.
type Writer struct {
	guard  guard
	target *target
	packer packer
	ended  bool // Commit has started to write the end of the archive
	closed bool
}

// A packer lays entries out in one format.
type packer interface {
	put(e *Entry) error

	// endingSize returns an upper bound on the bytes that end will add. It may
	// flush pending output to find that.
	endingSize() (int64, error)

	// end writes the end of the archive, which tells a reader that it is
	// complete.
	end() error

	// stop ends all work. With abort, it first writes bytes that make a reader of
	// the stream fail.
	stop(abort bool)
}

// Create starts an archive that appears at path on Commit. Until then it is
// built in a hidden directory beside path. A FIFO or a device is written in
// place.
func Create(ctx context.Context, path string, opts WriteOptions) (*Writer, error) {
	format, err := opts.FormatFor(path)
	if err != nil {
		return nil, err
	}
	if path == "" {
		return nil, fault.Usage("the archive has no name")
	}
	file, err := osfile.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	file.WarnIfUnlocked(text.OrSilence(opts.OnWarning))
	t := &target{writer: file, name: path, file: file}
	if stream := file.Stream(); stream != nil {
		t.writer, t.isStream = stream, true
	}
	return newWriter(ctx, t, format, opts)
}

// NewWriter starts an archive on a stream, which it never closes. Cancelling ctx
// takes effect once any Write to w has returned.
//
// Each Write of a plain tar ends inside a file's content, so that a program which
// reads it fails even if this process is killed.
func NewWriter(ctx context.Context, w io.Writer, opts WriteOptions) (*Writer, error) {
	format, err := opts.FormatFor("")
	if err != nil {
		return nil, err
	}
	return newWriter(ctx, &target{writer: w, name: "the output", isStream: true}, format, opts)
}

func newWriter(ctx context.Context, t *target, format Format, opts WriteOptions) (*Writer, error) {
	t.ctx, t.limit, opts.Threads = ctx, opts.MaxSize, piece.Threads(opts.Threads)
	if opts.Digest {
		t.digest = sha256.New()
	}
	if stream, ok := t.writer.(*os.File); ok {
		if err := t.prepareForKill(stream, format); err != nil {
			t.close()
			return nil, err
		}
	}
	encoding := ctx
	if t.isStream {
		encoding = context.WithoutCancel(ctx) // after a cancellation, Close must still write the bytes that make a reader fail
	}
	w := &Writer{guard: guard{ctx: ctx}, target: t}
	if format == FormatZip {
		w.packer = newZipPacker(encoding, t, opts)
		return w, nil
	}
	var err error
	if w.packer, err = newTarPacker(encoding, t, format, opts); err != nil {
		t.close()
		return nil, err
	}
	return w, nil
}

// Put implements [Sink].
func (w *Writer) Put(e *Entry) error { return w.guard.put(e, w.packer.put) }

// Commit implements [Sink].
func (w *Writer) Commit() (Result, error) {
	if err := w.guard.do(w.commit); err != nil {
		return Result{}, err
	}
	w.guard.end()
	result := Result{Size: w.target.size.Load()}
	if w.target.digest != nil {
		result.SHA256 = hex.EncodeToString(w.target.digest.Sum(nil))
	}
	return result, nil
}

func (w *Writer) commit() error {
	t := w.target
	if t.isStream && t.limit > 0 {
		// Once a stream's reader has seen the end marker, it reports success. So
		// check the size limit before writing the marker.
		ending, err := w.packer.endingSize()
		if err != nil {
			return err
		}
		if err := t.mayGrow(ending); err != nil {
			return err
		}
	}
	w.ended, t.ctx = true, context.WithoutCancel(t.ctx) // no cancelling from here on: a reader may accept half an end marker
	if err := w.packer.end(); err != nil {
		return err
	}
	if err := t.mayGrow(0); err != nil || t.file == nil {
		return err
	}
	return t.file.Commit()
}

// Close implements [Sink]. A stream that was not committed ends inside a file, or
// in a header whose body never comes, which GNU tar, bsdtar and Python all refuse.
func (w *Writer) Close() {
	if w.closed {
		return
	}
	w.closed = true
	w.guard.end()
	w.packer.stop(!w.ended && w.target.isStream)
	w.target.close()
}

// Abort makes a program that reads an archive from w fail. Call it if you fail
// before you have a Writer, because some readers accept an empty stream as
// success.
func Abort(w io.Writer) {
	if f, ok := w.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			return // a file that is being appended to has no reader to warn
		}
	}
	// Ignore errors: the reader may be gone, and the caller already has an error
	// to report.
	_ = tarstream.NewWriter(func(data []byte, _ int64) error {
		_, err := w.Write(data)
		return err
	}).Break()
}
