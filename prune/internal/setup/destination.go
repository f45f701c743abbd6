package setup

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
)

// A Destination is where a result goes. File and Directory exclude each other, and
// Writer counts only without them.
type Destination struct {
	Writer          io.Writer
	File, Directory string
	DryRun          bool

	archive.WriteOptions
	Merge, StripWrapper, IsBundle, IsUpgrade bool
}

// IsStream reports whether a reader sees the output as it is written.
func (d *Destination) IsStream() bool {
	return !d.DryRun && d.Directory == "" && (d.File == "" || osfile.InPlace(d.File))
}

// Use returns the file or directory that the result takes the place of, if any.
func (d *Destination) Use() osfile.Use {
	switch {
	case d.DryRun:
		return osfile.Use{}
	case d.Directory != "":
		return osfile.Use{Role: "--directory", Path: d.Directory}
	}
	return osfile.Use{Role: "--output", Path: d.File, Stream: d.Writer}
}

// Check refuses settings that conflict, and returns the format of an archive.
func (d *Destination) Check() (archive.Format, error) {
	conflict := func(flag string) (archive.Format, error) {
		return "", fault.Usage("%s does not go with --directory", flag).WithHint("-o writes an archive, and -C unpacks into a directory")
	}
	switch {
	case d.Directory != "" && d.File != "":
		return conflict("--output")
	case d.Directory != "" && d.Format != "":
		return conflict("--format")
	case d.Directory != "" && d.Level != 0:
		return conflict("--level")
	case d.Directory == "" && d.Merge:
		return "", fault.Usage("--merge needs --directory").WithHint("name the directory with -C")
	case d.Directory == "" && d.File == "" && d.Writer == nil && !d.DryRun:
		return "", fault.Usage("there is no destination").WithHint("give an output file, a directory or a writer")
	}
	if format, err := (archive.WriteOptions{Format: d.Format}).FormatFor(d.File); err == nil && format == archive.FormatTar && d.Level != 0 {
		return "", fault.Usage("--level does not go with a plain tar").WithHint("choose a compression with --format or the name after -o")
	}
	return d.FormatFor(d.File)
}

// Abort makes the reader of a stream fail, when a job ends before it has an Output.
func (d *Destination) Abort() {
	if !d.IsStream() {
		return
	}
	if d.File == "" {
		if d.Writer != nil {
			archive.Abort(d.Writer)
		}
		return
	}
	// A FIFO's reader may be starting just now, or may never come.
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	if f, err := osfile.Open(ctx, d.File, os.O_WRONLY|os.O_APPEND); err == nil {
		defer f.Close()
		archive.Abort(f)
	}
}

// An Output is an open Destination: an archive, or the stage of an install.
type Output struct {
	sink    archive.Sink
	Install *install.Install // nil for an archive
}

// Open starts the Output of a Destination that is no dry run. It must be closed.
func (d *Destination) Open(ctx context.Context) (*Output, error) {
	if d.Directory != "" {
		in, err := install.Open(ctx, install.Options{
			Dir: d.Directory, Merge: d.Merge, StripWrapper: d.StripWrapper, IsBundle: d.IsBundle, IsUpgrade: d.IsUpgrade,
			Threads: d.Threads, MaxSize: d.MaxSize, Warn: d.OnWarning,
		})
		if err != nil {
			return nil, err
		}
		return &Output{sink: in.Stage, Install: in}, nil
	}
	w, err := d.openArchive(ctx)
	if err != nil {
		return nil, err
	}
	return &Output{sink: w}, nil
}

func (d *Destination) openArchive(ctx context.Context) (*archive.Writer, error) {
	if d.File != "" {
		return archive.Create(ctx, d.File, d.WriteOptions)
	}
	return archive.NewWriter(ctx, d.Writer, d.WriteOptions)
}

// Put writes an entry.
func (o *Output) Put(e *archive.Entry) error { return o.sink.Put(e) }

// Commit completes the result. An install must pass prove, which may be nil, and
// records recipe in its receipt.
func (o *Output) Commit(ctx context.Context, recipe install.Recipe, prove install.Proof) (archive.Result, error) {
	if o.Install != nil {
		return o.Install.Commit(ctx, recipe, prove)
	}
	return o.sink.Commit()
}

// Close drops what has not been committed.
func (o *Output) Close() {
	if o.Install != nil {
		o.Install.Close()
	} else {
		o.sink.Close()
	}
}
