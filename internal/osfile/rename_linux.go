package osfile

import (
	"errors"

	"golang.org/x/sys/unix"
)

// RenameNew renames, and fails with fs.ErrExist rather than replace something.
func RenameNew(from, to string) error {
	_, err := Retrying(func() (int, error) {
		return 0, unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	})
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) { // as on NFS
		return renameIfAbsent(from, to)
	}
	return err
}
