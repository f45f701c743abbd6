package unpack

import (
	"io/fs"
	"os"
	"path/filepath"
)

// directoryMode is the mode of a directory while it is filled, and of one that has no entry.
const directoryMode = 0o755

// A creationMask has the permission bits that a new file or directory gets when it asks for them.
// A chmod is needed only for other bits, which saves a system call for nearly every file.
type creationMask fs.FileMode

// probeCreationMask tries it out in the empty directory root. Reading the umask would change it for
// all threads, and a default ACL overrides it.
func probeCreationMask(root string) creationMask {
	probe := filepath.Join(root, "probe")
	if os.Mkdir(probe, directoryMode) != nil {
		return 0
	}
	defer os.Remove(probe)
	info, err := os.Lstat(probe)
	if err != nil || info.Mode().Perm()&^directoryMode != 0 { // the file system makes its own modes up
		return 0
	}
	return creationMask(info.Mode().Perm())
}

// needsChmod reports whether a path that was created with the mode asked lacks the mode wanted.
func (m creationMask) needsChmod(asked, wanted fs.FileMode) bool {
	return asked != wanted || wanted&^fs.FileMode(m) != 0
}
