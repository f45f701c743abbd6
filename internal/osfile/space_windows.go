package osfile

import "golang.org/x/sys/windows"

// FreeSpace returns how many bytes this user may add to the file system of a directory.
func FreeSpace(dir string) (free int64, ok bool) {
	name, err := windows.UTF16PtrFromString(dir)
	var available uint64
	if err != nil || windows.GetDiskFreeSpaceEx(name, &available, nil, nil) != nil {
		return 0, false
	}
	return int64(available), true
}
