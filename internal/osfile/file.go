package osfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A File is an output that appears under its name only on Commit. A FIFO or a
// device cannot be replaced by a rename, and is written in place.
type File struct {
	file      *os.File
	name      string // as the user gave it
	path      string // with links resolved
	replaces  fs.FileInfo
	workspace *Workspace // nil if written in place
}

// IsStream reports whether a path is a FIFO or a device, which is read or written directly.
func IsStream(path string) bool {
	if path == "/dev/stdout" || path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/") {
		return true // the file behind such a path is already open, so replacing it would lose the output
	}
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// Create starts a file. Close must always be called, even after Commit.
func Create(ctx context.Context, name string) (*File, error) {
	f := &File{name: name, path: followLinks(name)}
	var err error
	if IsStream(name) {
		f.file, err = Open(ctx, name, os.O_WRONLY|os.O_APPEND)
		return f, fault.Writing(name, err)
	}
	f.replaces, _ = os.Stat(f.path) // nil if there is none
	if f.replaces != nil && f.replaces.IsDir() || os.IsPathSeparator(name[len(name)-1]) {
		return nil, fault.Usage("%s is a directory", name).WithHint("name a file in it")
	}
	if parent, err := os.Stat(filepath.Dir(f.path)); errors.Is(err, fs.ErrNotExist) || err == nil && !parent.IsDir() {
		return nil, fault.Usage("cannot write %s: there is no directory %s", name, filepath.Dir(name)).WithHint("create it first")
	}
	if f.workspace, err = Claim(Beside(f.path), name); err != nil {
		return nil, err
	}
	if f.file, err = f.workspace.createAlone("file"); err != nil {
		f.workspace.Discard()
		return nil, fault.Writing(name, err)
	}
	return f, nil
}

// WarnIfUnlocked warns if the file system has no locks to keep a second run
// from writing the same file.
func (f *File) WarnIfUnlocked(warn func(string)) { f.workspace.WarnIfUnlocked(warn) }

// Stream returns the open FIFO or device if the file is written in place, and otherwise nil.
func (f *File) Stream() *os.File {
	if f.workspace != nil {
		return nil
	}
	return f.file
}

func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, fault.Writing(f.name, err)
}

// Commit gives the file its name.
func (f *File) Commit() error { return fault.Writing(f.name, f.commit()) }

func (f *File) commit() error {
	if f.workspace == nil {
		return f.file.Close()
	}
	if f.replaces != nil {
		// Without a sync, a power cut could leave the old file gone and the new
		// file empty.
		if err := f.file.Sync(); err != nil {
			return err
		}
		_ = f.file.Chmod(f.replaces.Mode().Perm()) // not every file system has modes
	}
	if err := f.file.Close(); err != nil {
		return err
	}
	return Rename(f.file.Name(), f.path)
}

// Close drops the file unless it was committed.
func (f *File) Close() {
	_ = f.file.Close() // Commit has already reported any error that matters
	if f.workspace != nil {
		f.workspace.Discard()
	}
}
