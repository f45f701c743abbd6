package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// unreachable reports a library that is in the tree, but not in a directory that the object name
// searches. It reports one fault for each object and directory, however many libraries of that
// directory are needed.
func (c *checker) unreachable(name, root, library string, why excuse) {
	c.result.HasUnreachable = true
	// The zero byte keeps this key distinct from the paths in explained.
	key := name + "\x00" + tree.Dir(library)
	if !c.explained[key] {
		c.explained[key] = why == noExcuse
		c.flaw(Finding{name, fmt.Sprintf("cannot reach %s by its run path", library), c.runPathRemedy(name, root, library)}, why)
	}
}

// runPathRemedy gives the flags that let an object find a library.
func (c *checker) runPathRemedy(name, root, library string) string {
	// Only DT_RPATH, the old tag, also serves the libraries that a program loads.
	subject, flags := name, "-Wl,"
	if c.loader.Behind(name).RunPath == nil {
		subject = root
	}
	if c.isAMDs(subject) {
		return "that is a flaw of this ROCm tree; use another release, or put the file back where the release has it"
	}
	if subject != name || c.needsInheritedRunPath(library) {
		flags += "--disable-new-dtags,"
	}
	dirs := slices.Compact([]string{"$ORIGIN", loader.FromOrigin(subject, tree.Dir(library))})
	runPath := strings.Join(dirs, ":")
	remedy := fmt.Sprintf("link %s with %s-rpath,%s; in CMake: -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON -DCMAKE_INSTALL_RPATH=%s",
		path.Base(subject), flags, text.ShellWord(runPath), text.ShellWord(strings.Join(dirs, ";")))
	if flags != "-Wl," {
		remedy += " -DCMAKE_EXE_LINKER_FLAGS=-Wl,--disable-new-dtags"
	}
	if c.OfferSetRunPath {
		return "use --set-runpath, or " + remedy
	}
	if strings.Contains(runPath, "..") {
		return "give the program's own directory as APP, or " + remedy
	}
	return remedy
}

// needsInheritedRunPath reports whether a library needs other libraries of the tree but has no run
// path, and so depends on inheriting the program's DT_RPATH.
func (c *checker) needsInheritedRunPath(library string) bool {
	o := c.loader.Behind(library)
	return o.OwnPath() == nil && slices.ContainsFunc(o.Needed, func(needed string) bool { return c.byName[strings.ToLower(needed)] != nil })
}

// checkRunPath warns if a bundled binary's run path starts with an absolute directory, which the
// loader would search before the bundle.
func (c *checker) checkRunPath(o *object.Object, name string) {
	dirs := o.OwnPath()
	if !c.IsBundle || len(dirs) == 0 || !path.IsAbs(dirs[0]) || len(c.loader.Dirs(o, name)) == 0 {
		return
	}
	f := Finding{Path: name, Problem: "looks in " + dirs[0] + " before it looks in the bundle"}
	if !c.isAMDs(name) {
		f.Remedy = "bundle it with --set-runpath, or link it without that run path"
	}
	c.warn(f)
}
