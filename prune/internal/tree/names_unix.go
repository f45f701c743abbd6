//go:build unix

package tree

import "syscall"

// HasOtherNames reports whether a node from disk is a file with hard links.
func (n *Node) HasOtherNames() bool {
	stat, ok := n.Info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}

// FileID returns what all the names of such a file have in common.
func (n *Node) FileID() FileID {
	stat := n.Info.Sys().(*syscall.Stat_t)
	return FileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // it is narrower on macOS
}
