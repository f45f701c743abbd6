package install

import "golang.org/x/sys/unix"

// mountOf tells mounts apart. A bind mount has the device of its source, so only the
// mount's own number, which Linux has told since 5.8, shows it.
func mountOf(path string) (uint64, error) {
	var info unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MNT_ID, &info) == nil && info.Mask&unix.STATX_MNT_ID != 0 {
		return info.Mnt_id, nil
	}
	return deviceOf(path)
}
