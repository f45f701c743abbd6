package osfile

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestFreeSpaceIsCountedInFragments(t *testing.T) {
	if size := blockSize(&unix.Statfs_t{Bsize: 1 << 20, Frsize: 4096}); size != 4096 {
		t.Errorf("a block has %d bytes", size)
	}
}
