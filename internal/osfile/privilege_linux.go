package osfile

import (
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
	capabilities, _ := unix.Getxattr(program, "security.capability", nil) // the attribute's size
	return file.Mode&unix.S_ISUID != 0 && int(file.Uid) != os.Getuid() ||
		file.Mode&setGroup == setGroup && int(file.Gid) != os.Getgid() ||
		capabilities > 0 && os.Getuid() != 0
}
