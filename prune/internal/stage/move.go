package stage

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// move renames from to to, and fails if to exists. A directory in a lower layer
// of a container image cannot be renamed, so its files are moved one by one.
func move(from, to string) error {
	err := osfile.RenameNew(from, to)
	if !errors.Is(err, syscall.EXDEV) || !isRealDirectory(from) {
		return err
	}
	if err := moveContent(from, to); err != nil {
		_ = moveContent(to, from) // the first failure is the one to report
		return err
	}
	return nil
}

func moveContent(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return osfile.RenameNew(from, to)
	}
	_ = os.Chmod(from, info.Mode()|0o700) // if this fails and was needed, the moves below fail too
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = moveContent(filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name()))
	}
	if err != nil {
		return err
	}
	_ = osfile.SetAttributes(to, info.Mode(), info.ModTime()) // not every file system has modes and times
	return os.Remove(from)
}
