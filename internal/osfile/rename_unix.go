//go:build unix

package osfile

import (
	"io/fs"
	"os"
)

// Rename is os.Rename.
func Rename(from, to string) error { return os.Rename(from, to) }

// Remove is os.Remove.
func Remove(path string) error { return os.Remove(path) }

// renameIfAbsent is RenameNew where the system cannot do that in one step.
func renameIfAbsent(from, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return os.Rename(from, to)
}
