package osfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// Rename is os.Rename, but waits briefly for a file that is in use.
func Rename(from, to string) error {
	return retryWhileInUse(func() error { return os.Rename(from, to) })
}

// Remove is os.Remove, but waits briefly for a file that is in use.
func Remove(path string) error {
	return retryWhileInUse(func() error { return os.Remove(path) })
}

// RenameNew is Rename, but fails with fs.ErrExist rather than replace something.
func RenameNew(from, to string) error {
	source, sourceErr := widePath(from)
	target, targetErr := widePath(to)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return err
	}
	return retryWhileInUse(func() error { return windows.MoveFileEx(source, target, 0) })
}

// retryWhileInUse retries change for a moment, because virus scanners briefly
// hold each new file open. "Access denied" is retried too: Windows reports it
// for a running program, and for a folder in which a file is open.
func retryWhileInUse(change func() error) error {
	const patience = 2 * time.Second
	start := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := change()
		switch {
		case !errors.Is(err, windows.ERROR_SHARING_VIOLATION) && !errors.Is(err, windows.ERROR_ACCESS_DENIED):
			return err
		case time.Since(start) > patience && errors.Is(err, windows.ERROR_SHARING_VIOLATION):
			return fault.ErrInUse
		case time.Since(start) > patience:
			return fault.New(fault.ErrInUse, "it is in use by a program, or protected").Matching(err)
		}
		time.Sleep(pause)
	}
}

// widePath returns a path as system calls take it. The prefix lifts the limit of 260 characters.
func widePath(path string) (*uint16, error) {
	absolute, err := filepath.Abs(path)
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(absolute, `\\?\`), strings.HasPrefix(absolute, `\\.\`):
	case strings.HasPrefix(absolute, `\\`):
		absolute = `\\?\UNC\` + absolute[2:]
	default:
		absolute = `\\?\` + absolute
	}
	return windows.UTF16PtrFromString(absolute)
}
