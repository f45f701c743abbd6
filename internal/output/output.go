// Package output is where kept entries go: an archive in a file or a stream, a
// directory, or nowhere.
package output

import (
	"io"
	"os"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/codec"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/ordered"
	"github.com/rocm-prune/rocm-prune/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/internal/stage"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
)

// An Output takes entries. Success is an explicit act: without Commit, Close
// leaves nothing, or a stream that its reader will refuse.
type Output interface {
	// Observe is the [piece.Tap] that lets gzip output be spliced.
	Observe(p *piece.Piece, horizon int64)

	Put(e *tarstream.Entry, body *tarstream.Body) error
	Commit(end End) (Result, error)
	Close()
}

// End is what an Output needs to know last.
type End struct {
	Trailer int64 // length of a tar's end marker; zero means the usual
	Origin  receipt.Origin
}

// A Result describes what was committed.
type Result struct {
	Size   int64
	SHA256 string // of an archive, if Spec.Digest asked for it
}

// A Spec describes an Output. File and Directory exclude each other, and Writer
// counts only without them.
type Spec struct {
	Writer          io.Writer
	File, Directory string
	DryRun          bool

	Format string // empty means by File's extension, or else tar
	Level  int
	Digest bool

	Merge, StripWrapper, IsBundle bool

	MaxSize int64 // zero means any
	Threads int   // zero means all CPUs
	Warn    func(string)
}

// Check refuses settings that conflict, and returns the format of an archive.
func (s *Spec) Check() (format codec.Format, err error) {
	conflict := func(flag, other string) (codec.Format, error) {
		return "", fault.Usage("%s does not go with %s", flag, other).WithHint("-o writes an archive, and -C unpacks into a directory")
	}
	switch {
	case s.Directory != "" && s.File != "":
		return conflict("--output", "--directory")
	case s.Directory != "" && s.Format != "":
		return conflict("--format", "--directory")
	case s.Directory != "" && s.Level != 0:
		return conflict("--level", "--directory")
	case s.Directory == "" && s.Merge:
		return "", fault.Usage("--merge needs --directory").WithHint("name the directory with -C")
	case s.Directory == "" && s.File == "" && s.Writer == nil && !s.DryRun:
		return "", fault.Usage("there is no destination").WithHint("give an output file, a directory or a writer")
	case s.Format != "":
		format, err = codec.ParseFormat(s.Format)
	default:
		if format, err = codec.FormatOf(s.File); err != nil && stage.InPlace(s.File) {
			format, err = codec.Tar, nil
		}
	}
	if err != nil {
		return "", err
	}
	return format, format.CheckLevel(s.Level)
}

// Streams reports whether a reader sees the output as it is written.
func (s *Spec) Streams() bool {
	return !s.DryRun && s.Directory == "" && (s.File == "" || stage.InPlace(s.File))
}

// Open starts an Output, which must be closed.
func Open(s Spec) (Output, error) {
	s.Threads = ordered.Threads(s.Threads)
	format, err := s.Check()
	switch {
	case err != nil:
		s.Break()
		return nil, err
	case s.DryRun:
		if s.MaxSize > 0 && format != codec.Tar {
			s.Warn("--max-size is not checked: a dry run cannot tell a compressed size")
		}
		return &discard{limit: s.MaxSize, counts: format == codec.Tar}, nil
	case s.Directory != "":
		return openDirectory(s)
	default:
		return openArchive(s, format)
	}
}

// Break makes the reader of a stream fail when no Output could be opened.
func (s *Spec) Break() {
	if !s.Streams() {
		return
	} else if s.File == "" && s.Writer != nil {
		writeBreak(s.Writer)
	} else if f, err := os.OpenFile(s.File, os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0); err == nil { // waits for no reader
		defer f.Close()
		writeBreak(f)
	}
}

func writeBreak(w io.Writer) {
	if f, ok := w.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			return // it is being appended to, and has no reader
		}
	}
	// The reader may be gone, and the first failure is the one to report.
	_ = tarstream.NewWriter(func(data []byte, _ int64) error {
		_, err := w.Write(data)
		return err
	}).Break()
}

// discard is the Output of a dry run. It cannot tell a compressed size.
type discard struct {
	size, limit int64
	counts      bool
}

func (*discard) Observe(*piece.Piece, int64) {}
func (*discard) Commit(End) (Result, error)  { return Result{}, nil }
func (*discard) Close()                      {}

func (d *discard) Put(e *tarstream.Entry, _ *tarstream.Body) error {
	if d.counts {
		d.size += e.Size
	}
	return checkSize(d.size, d.limit)
}
