package rules

import (
	"regexp"
	"slices"
	"strings"
)

// maxWrapperDepth allows for an archive of opt/rocm/core.
const maxWrapperDepth = 3

// AMD's packages put the tree into /opt/rocm/core-X.Y, and links to its top names beside it.
var (
	coreName    = regexp.MustCompile(`^core-\d+(\.\d+)+[^/]*$`)
	coreWrapper = regexp.MustCompile(`^(opt/)?(rocm(-[^/]*)?/)?core-\d+(\.\d+)+[^/]*/`)
)

func isWrapper(name string) bool {
	return strings.HasPrefix(name, "therock-dist-") || strings.HasPrefix(name, "rocm-")
}

func isCore(name string) bool { return strings.HasPrefix(name, "core-") && coreName.MatchString(name) }

// WrappersOf returns the directories above a clean name that are named like a
// wrapper around ROCm, such as rocm-7.14/ or opt/rocm/core-10.2/. The longer
// comes first.
func WrappersOf(name string) (wrappers []string) {
	if strings.Contains(name, "core-") {
		wrappers = coreWrapper.FindAllString(name, 1)
	}
	if top, _, isBelow := strings.Cut(name, "/"); isBelow && isWrapper(top) {
		wrappers = append(wrappers, top+"/")
	}
	return wrappers
}

// A Root finds ROCm's root directory from the entry names of an archive, one
// name at a time.
//
// The root is the shallowest directory seen so far that holds one of the
// top-level names of a ROCm tree. So once lib has appeared, a copy of a store
// under extras/lib is treated as ordinary files.
//
// A directory core-X.Y in there is a root as well. So in an archive of /opt/rocm,
// both the link rocm/lib and the directory rocm/core-10.2/lib are "lib", whichever
// comes first.
type Root struct {
	top    []string
	found  bool
	depth  int
	prefix string // ends in a slash unless it is empty
	core   string // the first core-X.Y/ below prefix that holds anything; usually empty
}

// NewRoot returns a Root for one archive.
func (r *Rules) NewRoot() *Root { return &Root{top: r.Top} }

// See updates the root from an entry's clean name.
func (r *Root) See(name string) {
	end := 0
	for depth := 0; depth <= maxWrapperDepth && (!r.found || depth <= r.depth); depth++ {
		part, _, more := strings.Cut(name[end:], "/")
		if isInCore := more && isCore(part); isInCore || slices.Contains(r.top, part) {
			if r.prefix != name[:end] {
				r.core = ""
			}
			if isInCore && r.core == "" {
				r.core = part + "/"
			}
			r.found, r.depth, r.prefix = true, depth, name[:end]
			return
		}
		if !r.found && depth == 0 && isWrapper(part) {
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
func (r *Root) Prefix() string { return r.prefix + r.core }

// Outer is like Prefix, but leaves out a core-X.Y. While it stays the same, so
// does the result of Relative for any name.
func (r *Root) Outer() string { return r.prefix }

// Relative returns a clean name relative to the root. The root itself is "".
func (r *Root) Relative(name string) string {
	if name == strings.TrimSuffix(r.prefix, "/") {
		return ""
	}
	name, isInside := strings.CutPrefix(name, r.prefix)
	if first, below, _ := strings.Cut(name, "/"); isInside && isCore(first) {
		return below
	}
	return name
}
