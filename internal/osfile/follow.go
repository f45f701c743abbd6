package osfile

import (
	"path"
	"strings"
)

// maxHops is Linux's limit on the symlinks in one path.
const maxHops = 40

// A Step is what [Follow] must know of a path. The zero Step is a missing path.
type Step struct {
	Exists, IsDir bool
	Link          string
}

// Follow resolves a path as the kernel would, in a tree that need not be on disk.
// Paths have slashes, and the root is "". Each component is looked up with at.
//
// If something is missing, the result is where it was expected. If the path loops
// or leaves the tree, the result is "".
func Follow(name string, at func(name string) Step) (resolved string, found bool) {
	here, isDir, hops := "", true, 0
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		if !isDir || part == ".." && here == "" {
			return "", false
		}
		next := path.Join(here, part)
		if next == "." || next == "" {
			here = ""
			continue
		}
		switch step := at(next); {
		case !step.Exists:
			return path.Join(next, rest), false
		case step.Link == "":
			here, isDir = next, step.IsDir
		case path.IsAbs(step.Link), hops == maxHops:
			return "", false
		default:
			rest, hops = strings.TrimSuffix(step.Link+"/"+rest, "/"), hops+1
		}
	}
	return here, true
}
