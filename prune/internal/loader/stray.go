package loader

import (
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/object"
)

// A StrayEntry is an entry of a run path that leads out of a tree, such as a bundle, that is meant to
// run on any machine.
type StrayEntry struct {
	Entry      string
	IsRelative bool // it starts at the working directory, as an empty entry does
	IsFirst    bool // it comes before an entry that leads into the tree
}

// MayHijack reports whether the entry lets a directory that has nothing to do with the tree provide
// the tree's own libraries. AMD's binaries have other stray entries on purpose, for its Python wheels.
func (e StrayEntry) MayHijack() bool { return e.IsRelative || e.IsFirst && path.IsAbs(e.Entry) }

// StrayEntries returns the stray entries of o, whose path below the tree's root is at. A directory of
// the system does not count at the end of a run path, since the loader would look there next anyway.
func StrayEntries(o *object.Object, at string) (strays []StrayEntry) {
	entries := o.OwnPath()
	if slices.Equal(entries, []string{""}) { // glibc ignores a run path that is empty as a whole
		return nil
	}
	isInside := func(entry string) bool {
		dirs := new(Environment).Expand([]string{entry}, at)
		return len(dirs) > 0 && !strings.HasPrefix(path.Clean(dirs[0])+"/", "../")
	}
	for i, entry := range entries {
		stray := StrayEntry{Entry: entry, IsFirst: slices.ContainsFunc(entries[i+1:], isInside)}
		isFromOrigin := strings.HasPrefix(entry, "$ORIGIN") || strings.HasPrefix(entry, "${ORIGIN}")
		stray.IsRelative = !path.IsAbs(entry) && !isFromOrigin
		isHarmless := !stray.IsFirst && path.IsAbs(entry) && IsSystemDir(path.Clean(entry)[1:])
		if !isInside(entry) && !isHarmless {
			strays = append(strays, stray)
		}
	}
	return strays
}
