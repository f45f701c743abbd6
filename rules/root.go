package rules

import (
	"slices"
	"strings"
)

// maxWrapperDepth allows for an archive of opt/rocm/core-10.1.
const maxWrapperDepth = 3

// IsWrapper reports whether a directory has the name of a wrapper around ROCm.
func IsWrapper(name string) bool {
	return strings.HasPrefix(name, "therock-dist-") || strings.HasPrefix(name, "rocm-")
}

// A Root finds ROCm's root directory from the entry names of an archive, one
// name at a time.
//
// The root is the shallowest directory seen so far that holds one of the
// top-level names of a ROCm tree. So once lib has appeared, a copy of a store
// under extras/lib is treated as ordinary files.
type Root struct {
	top    []string
	found  bool
	depth  int
	prefix string // ends in a slash unless it is empty
}

// NewRoot returns a Root for one archive.
func (r *Rules) NewRoot() *Root { return &Root{top: r.Top} }

// See updates the root from an entry's clean name.
func (r *Root) See(name string) {
	end := 0
	for depth := 0; depth <= maxWrapperDepth && (!r.found || depth <= r.depth); depth++ {
		part, _, more := strings.Cut(name[end:], "/")
		if slices.Contains(r.top, part) {
			r.found, r.depth, r.prefix = true, depth, name[:end]
			return
		}
		if !r.found && depth == 0 && IsWrapper(part) {
			r.prefix = part + "/"
		}
		if !more {
			return
		}
		end += len(part) + 1
	}
}

// IsFound reports whether a name has shown where the root is.
func (r *Root) IsFound() bool { return r.found }

// Prefix returns what comes before the root in a name, with its slash.
func (r *Root) Prefix() string { return r.prefix }

// Relative returns a clean name relative to the root. The root itself is "".
func (r *Root) Relative(name string) string {
	if name == strings.TrimSuffix(r.prefix, "/") {
		return ""
	}
	return strings.TrimPrefix(name, r.prefix)
}
