//go:build unix

package install

import (
	"errors"

	"golang.org/x/sys/unix"
)

// checkMoveInto finds out beforehand whether a rename from root into dir would
// fail. A directory of ours can be made writable.
func checkMoveInto(dir, root string, ours bool) error {
	var inner, outer unix.Stat_t
	if err := errors.Join(unix.Stat(dir, &inner), unix.Stat(root, &outer)); err != nil {
		return err
	}
	if inner.Dev != outer.Dev {
		return errors.New("it is on another file system than the directory above")
	}
	if ours && int(inner.Uid) == unix.Geteuid() {
		return nil
	}
	return unix.Access(dir, unix.W_OK|unix.X_OK)
}
