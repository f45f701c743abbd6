//go:build unix

package tree

import "syscall"

// HasOtherNames reports whether a node from disk is a file with hard links.
func (n *Node) HasOtherNames() bool {
	stat, ok := n.Info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}
