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

// unreachable reports a library that lies where an object does not look. One wrong
// run path is one fault, however many libraries of a directory it misses.
func (c *checker) unreachable(name, root, library string, why excuse) {
	c.result.HasUnreachable = true
	// The key is no path, so that it cannot stand for anything else.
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
	if subject != name || c.leansOnItsLoader(library) {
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

// leansOnItsLoader reports whether a library needs others of the tree, and has no
// run path to find them by.
func (c *checker) leansOnItsLoader(library string) bool {
	o := c.loader.Behind(library)
	return o.OwnPath() == nil && slices.ContainsFunc(o.Needed, func(needed string) bool { return c.byName[strings.ToLower(needed)] != nil })
}

// checkRunPath warns of a place outside a bundle that the loader would try first.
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
