//go:build unix

package osfile

import "golang.org/x/sys/unix"

// MayWrite reports whether this user may add and delete the entries of a directory.
func MayWrite(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }
