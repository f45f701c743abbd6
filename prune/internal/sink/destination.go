package sink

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

// A Destination is where a result goes. At most one of File and Directory may
// be set. Writer is used only if both are empty.
type Destination struct {
	Writer          io.Writer
	File, Directory string
	DryRun          bool

	archive.WriteOptions
	Merge, StripWrapper, IsBundle, IsUpgrade bool
	OnNote                                   func(string) // may be nil
	KeepsStopped                             bool         // if the run fails, keep a directory's download for the next run
}

// IsStream reports whether a reader sees the output as it is written.
func (d *Destination) IsStream() bool {
	return !d.DryRun && d.Directory == "" && (d.File == "" || osfile.InPlace(d.File))
}

// Use returns the file or directory that the result will overwrite, if any.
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

// Abort ends a stream output so that its reader fails. It is for a run that
// fails before it has opened a Sink.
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
	// Opening a FIFO blocks until it has a reader, which may be starting just now
	// or may never come. So wait only briefly.
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	if f, err := osfile.Open(ctx, d.File, os.O_WRONLY|os.O_APPEND); err == nil {
		defer f.Close()
		archive.Abort(f)
	}
}

// InstallOptions returns how a directory is written.
func (d *Destination) InstallOptions() install.Options {
	return install.Options{
		Merge: d.Merge, StripWrapper: d.StripWrapper, IsBundle: d.IsBundle, IsUpgrade: d.IsUpgrade,
		Threads: d.Threads, MaxSize: d.MaxSize, Warn: d.OnWarning,
	}
}

// Open starts the Sink, which must be stopped. dir is the state of the destination's directory,
// or nil if that has not been inspected.
func (d *Destination) Open(ctx context.Context, dir *install.State, input Input) (Sink, error) {
	switch {
	case d.DryRun:
		return d.openDryRun(ctx, dir, input), nil
	case d.Directory != "":
		return d.openDirectory(ctx, dir, input)
	}
	return d.openArchive(ctx, input)
}
