package pipeline

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// A Destination is where a result goes. At most one of File and Directory may
// be set. Writer is used only if both are empty.
type Destination struct {
	Writer          io.Writer
	File, Directory string
	DryRun          bool

	archive.WriteOptions
	Merge bool // Directory may hold other things
}

// IsStream reports whether a reader sees the output as it is written.
func (d Destination) IsStream() bool {
	return !d.DryRun && d.Directory == "" && (d.File == "" || osfile.IsStream(d.File))
}

// Use returns the file or directory that the result will overwrite, if any.
func (d Destination) Use() osfile.Use {
	switch {
	case d.DryRun:
		return osfile.Use{}
	case d.Directory != "":
		return osfile.Use{Role: "--directory", Path: d.Directory}
	}
	return osfile.Use{Role: "--output", Path: d.File, Stream: d.Writer}
}

// ResolveFormat returns the format of an archive, from Format or else from the name of File. It refuses settings that
// conflict.
func (d Destination) ResolveFormat() (archive.Format, error) {
	conflict := func(flag string) (archive.Format, error) {
		return "", fault.Usage("%s does not go with --directory", flag).
			WithHint("-o writes an archive, and -C unpacks into a directory")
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
	format, err := archive.WriteOptions{Format: d.Format}.FormatFor(d.File)
	if err == nil && format == archive.FormatTar && d.Level != 0 {
		return "", fault.Usage("--level does not go with a plain tar").
			WithHint("choose a compression with --format or the name after -o")
	}
	return d.FormatFor(d.File)
}

// Abort ends a stream output so that its reader fails. It is for a run that
// fails before it has called Create.
func (d Destination) Abort() {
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

// Create starts the archive, which must be closed.
func (d Destination) Create(ctx context.Context) (*archive.Writer, error) {
	if d.File != "" {
		return archive.Create(ctx, d.File, d.WriteOptions)
	}
	return archive.NewWriter(ctx, d.Writer, d.WriteOptions)
}

// freeSpace returns the free bytes at the destination. It answers only for a directory or a plain tar file,
// whose size can be predicted from the files.
func (d Destination) freeSpace() (free int64, isKnown bool) {
	dir := d.Directory
	if dir == "" {
		if d.Format != archive.FormatTar || d.IsStream() || d.DryRun {
			return 0, false
		}
		dir = filepath.Dir(d.File)
	}
	dir, err := osfile.Absolute(dir)
	if err != nil {
		return 0, false
	}
	for { // the directory may not have been made yet
		if _, err := os.Lstat(dir); err == nil || dir == filepath.Dir(dir) {
			return osfile.FreeSpace(dir)
		}
		dir = filepath.Dir(dir)
	}
}
