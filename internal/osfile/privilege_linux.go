package osfile

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// RaisesPrivileges reports whether starting a program would give this user more rights,
// through its setuid or setgid bit or its capabilities.
func RaisesPrivileges(program string) bool {
	var file unix.Stat_t
	var mount unix.Statfs_t
	if unix.Stat(program, &file) != nil || unix.Statfs(program, &mount) != nil || mount.Flags&unix.ST_NOSUID != 0 {
		return false
	}
	const setGroup = unix.S_ISGID | unix.S_IXGRP
	// The attribute has a word of flags, and then two pairs of words: permitted and inheritable capabilities.
	var attribute [24]byte
	_, _ = unix.Getxattr(program, "security.capability", attribute[:]) // it stays zero if there is none
	isPermitted := binary.LittleEndian.Uint32(attribute[4:])|binary.LittleEndian.Uint32(attribute[12:]) != 0
	isEffective := attribute[0]&1 != 0
	return file.Mode&unix.S_ISUID != 0 && int(file.Uid) != os.Getuid() ||
		file.Mode&setGroup == setGroup && int(file.Gid) != os.Getgid() ||
		(isPermitted || isEffective) && os.Getuid() != 0
}
