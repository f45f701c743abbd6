//go:build unix

package osfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// FreeSpace returns how many bytes this user may add to the file system of a
// directory. ok is false if the file system does not say, as with some cloud
// drives.
func FreeSpace(dir string) (free int64, ok bool) {
	var info unix.Statfs_t
	if unix.Statfs(dir, &info) != nil || info.Blocks == 0 {
		return 0, false
	}
	blocks := info.Bavail
	if os.Geteuid() == 0 { // root may use the reserved blocks
		blocks = info.Bfree
	}
	return int64(blocks * blockSize(&info)), true
}
