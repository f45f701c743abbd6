package loader

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/rules"
)

// LibraryName returns the name by which the rules know a library: its file name in lower case,
// without the prefix lib, the extension and any version after the extension. For example,
// libMIOpen.so.1 becomes miopen.
func LibraryName(file string) string {
	name := strings.TrimPrefix(text.Fold(path.Base(file)), "lib")
	name, _, _ = strings.Cut(name, ".so")
	return strings.TrimSuffix(name, ".dll")
}

// IsOneOf reports whether a library's file has one of the given names, in which *
// is a wildcard. A DLL may have its version after the name, as in amdhip64_7.dll.
func IsOneOf(file string, names []string) bool {
	own, isDLL := LibraryName(file), strings.HasSuffix(text.Fold(file), ".dll")
	return slices.ContainsFunc(names, func(name string) bool {
		matches, _ := path.Match(name, own) // a broken pattern matches nothing
		version, hasName := strings.CutPrefix(own, name)
		return matches || isDLL && hasName && strings.Trim(version, "_-0123456789") == ""
	})
}

// IsSystem reports whether the rules say that a user's system provides a library.
func IsSystem(r *rules.Rules, file string, windows bool) bool {
	return windows && IsOneOf(file, r.Libraries.SystemWindows) || !windows && IsOneOf(file, r.Libraries.SystemLinux)
}

// LibraryNames converts lists of libraries, as a user types them, to sorted and distinct names in
// the form of [LibraryName].
func LibraryNames(lists []string) (names []string) {
	for _, item := range text.SplitList(lists) {
		names = append(names, LibraryName(item))
	}
	return text.SortedSet(names)
}

var libraryFile = regexp.MustCompile(`(?i)\.(dll|so(\.[^/]*)?)$`)

// IsLibraryFile reports whether a path has the name of a shared library.
func IsLibraryFile(name string) bool { return libraryFile.MatchString(path.Base(name)) }

// ComponentOf returns the component of ROCm that a library's file belongs to, or "".
// The system libraries that ROCm brings along, such as libomp, do not count.
func ComponentOf(rs *rules.Rules, file string) string {
	file = path.Base(file)
	components := text.Without(slices.Concat(rs.ComponentsOf("lib/"+file), rs.ComponentsOf("bin/"+file)), []string{"base"})
	if len(components) == 0 || !IsLibraryFile(file) {
		return ""
	}
	return components[0]
}
