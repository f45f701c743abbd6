package osfile

import (
	"cmp"

	"golang.org/x/sys/unix"
)

// blockSize returns the unit of the block counts. Bsize is only the best size for a transfer, and
// a FUSE mount may set it apart.
func blockSize(info *unix.Statfs_t) uint64 { return uint64(cmp.Or(info.Frsize, info.Bsize)) }
