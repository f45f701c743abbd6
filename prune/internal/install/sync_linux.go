package install

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// syncTree puts a tree safely on disk. One call for its file system is far
// faster than one for each file.
func syncTree(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return cmp.Or(unix.Syncfs(int(f.Fd())), f.Close())
}
