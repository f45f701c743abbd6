package stage

import "golang.org/x/sys/unix"

// mountOf returns a number that identifies the mount of path. A bind mount has
// the same device number as its source, so the mount ID is used where the
// kernel reports it (Linux 5.8 and later).
func mountOf(path string) (uint64, error) {
	var info unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MNT_ID, &info)
	if err == nil && info.Mask&unix.STATX_MNT_ID != 0 {
		return info.Mnt_id, nil
	}
	return deviceOf(path)
}
