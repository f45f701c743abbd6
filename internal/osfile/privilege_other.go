//go:build !linux

package osfile

// RaisesPrivileges is false on the systems that cannot start a program for Linux.
func RaisesPrivileges(string) bool { return false }
