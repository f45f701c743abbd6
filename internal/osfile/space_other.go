//go:build unix && !linux

package osfile

import "golang.org/x/sys/unix"

// blockSize returns the unit of the block counts.
func blockSize(info *unix.Statfs_t) uint64 { return uint64(info.Bsize) }
