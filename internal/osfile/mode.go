package osfile

import (
	"io/fs"
	"os"
	"strings"
)

// SafeMode returns mode without the permission of the group and of others to write. Whoever can
// write to an install can run code as each of its users.
func SafeMode(mode fs.FileMode) fs.FileMode { return mode &^ 0o022 }

// restrictOwn gives safe modes to one of our own directories, and to two levels below it. Earlier
// releases left those modes to the umask. The user's saved files lie deeper, and stay as they are.
//
// Errors are ignored, since not every file system has modes, and another user may own a file.
func restrictOwn(dir string) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return
	}
	root, err := os.OpenRoot(dir) // so that no symlink leads a chmod outside
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		if info, err := entry.Info(); err == nil && info.Mode() != SafeMode(info.Mode()) {
			_ = root.Chmod(name, SafeMode(info.Mode()))
		}
		if entry.IsDir() && strings.Contains(name, "/") {
			return fs.SkipDir
		}
		return nil
	})
}
