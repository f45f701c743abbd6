//go:build !linux

package stage

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// syncTree flushes a tree's files to disk.
func syncTree(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if errors.Is(err, fs.ErrPermission) {
			return nil // flushing needs write access on Windows, so skip read-only files
		} else if err != nil {
			return err
		}
		return cmp.Or(f.Sync(), f.Close())
	})
}
