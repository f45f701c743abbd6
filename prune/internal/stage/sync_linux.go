package stage

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// syncTree flushes a tree to disk. One syncfs for the file system is far faster
// than an fsync for each file.
func syncTree(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return cmp.Or(unix.Syncfs(int(f.Fd())), f.Close())
}
