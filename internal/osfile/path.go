package osfile

import (
	"os"
	"path/filepath"
	"strings"
)

// Absolute is like filepath.Abs, but resolves .. as the kernel does: after a
// symlink, .. is the parent of the link's target.
func Absolute(path string) (string, error) {
	slashed := "/" + filepath.ToSlash(path) + "/"
	last := strings.LastIndex(slashed, "/../")
	if last < 0 {
		return filepath.Abs(path)
	}
	upward, rest := path[:last+2], path[last+2:]
	if !filepath.IsAbs(upward) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		upward = dir + string(filepath.Separator) + upward
	}
	dir, err := filepath.EvalSymlinks(upward)
	return filepath.Join(dir, rest), err
}

// followLinks returns what a link names, even if that does not exist yet.
func followLinks(path string) string {
	for range 40 {
		if absolute, err := Absolute(path); err == nil {
			path = absolute
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Dir(path) + string(filepath.Separator) + target
		}
		path = target
	}
	return path
}
