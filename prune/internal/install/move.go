package install

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// move renames, but never over something else. A directory in a lower layer of a container's image cannot be renamed, so
// that moves piece by piece.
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
	_ = os.Chmod(from, info.Mode()|0o700) // if it was needed and fails, so does the rest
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
	_ = osfile.SetAttributes(to, info.Mode(), info.ModTime()) // not every file system has them
	return os.Remove(from)
}
