package osfile

import (
	"cmp"

	"golang.org/x/sys/unix"
)

// blockSize returns the unit of the block counts, which is Frsize. Bsize is
// only the preferred transfer size, and may differ on a FUSE mount.
func blockSize(info *unix.Statfs_t) uint64 { return uint64(cmp.Or(info.Frsize, info.Bsize)) }
