//go:build unix

package stage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// checkWritable predicts whether a rename between the workspace and dir would
// fail. If dir belongs to the install (isOurs) and to this user, a lack of
// write permission is no obstacle, because the switch changes the mode.
func checkWritable(dir, workspace string, isOurs bool) error {
	if err := checkSameMount(dir+"/.", workspace); err != nil {
		return err
	}
	var info unix.Stat_t
	if err := unix.Stat(dir, &info); err != nil {
		return err
	}
	err := unix.Access(dir, unix.W_OK|unix.X_OK)
	if errors.Is(err, unix.EACCES) && isOurs && int(info.Uid) == os.Geteuid() {
		return nil
	}
	return err
}

// checkMovable predicts whether renaming path into the workspace would fail.
func checkMovable(path, workspace string) error {
	var own, dir unix.Stat_t
	if err := errors.Join(unix.Lstat(path, &own), unix.Stat(filepath.Dir(path), &dir)); err != nil {
		return err
	}
	if user := os.Geteuid(); dir.Mode&unix.S_ISVTX != 0 && user != 0 && int(own.Uid) != user && int(dir.Uid) != user {
		return fs.ErrPermission
	}
	return checkSameMount(path, workspace)
}

func checkSameMount(path, workspace string) error {
	inner, err := mountOf(path)
	if err != nil {
		return err
	}
	outer, err := mountOf(workspace)
	if err == nil && inner != outer {
		return errors.New("it is a separate mount, and files cannot be moved across mounts")
	}
	return err
}

func deviceOf(path string) (uint64, error) {
	var info unix.Stat_t
	err := unix.Lstat(path, &info)
	return uint64(info.Dev), err //nolint:unconvert // Dev is narrower on macOS
}
