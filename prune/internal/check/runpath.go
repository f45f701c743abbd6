package check

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// runPathRemedy gives the flags that let an object find a library.
func (l *libraries) runPathRemedy(o *loader.Object, name, root, library string) string {
	// Only DT_RPATH, the old tag, also serves the libraries that a program loads.
	subject, flags := name, "-Wl,"
	if o.RunPath == nil {
		subject = root
	}
	if subject != name || l.leansOnItsLoader(library) {
		flags += "--disable-new-dtags,"
	}
	runPath := "$ORIGIN"
	if way, _ := filepath.Rel("/"+tree.Dir(subject), "/"+tree.Dir(library)); way != "." {
		runPath += ":$ORIGIN/" + filepath.ToSlash(way)
	}
	remedy := fmt.Sprintf("link %s with %s-rpath,%s; in CMake: -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON -DCMAKE_INSTALL_RPATH=%s",
		path.Base(subject), flags, text.ShellWord(runPath), text.ShellWord(strings.ReplaceAll(runPath, ":", ";")))
	if flags != "-Wl," {
		remedy += " -DCMAKE_EXE_LINKER_FLAGS=-Wl,--disable-new-dtags"
	}
	if strings.Contains(runPath, "..") {
		return "give the program's own directory as APP, or " + remedy
	}
	return remedy
}

// leansOnItsLoader reports whether a library needs others of the tree, and has no
// run path to find them by.
func (l *libraries) leansOnItsLoader(library string) bool {
	library, _ = l.Tree.Resolve(library)
	o, _ := l.loader.Object(library)
	return o.RunPath == nil && o.RPath == nil &&
		slices.ContainsFunc(o.Needed, func(needed string) bool { return l.byName[strings.ToLower(needed)] != nil })
}

// checkRunPath warns of a place outside a bundle that the loader would try first.
func (l *libraries) checkRunPath(o *loader.Object, name string) {
	dirs := o.RunPath
	if dirs == nil {
		dirs = o.RPath
	}
	if l.IsBundle && len(dirs) > 1 && path.IsAbs(dirs[0]) {
		l.warn(Finding{name, "looks in " + dirs[0] + " before it looks in the bundle", "link it without that run path"})
	}
}
