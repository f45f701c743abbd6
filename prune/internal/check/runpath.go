package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

const letBundleSetIt = "leave out --set-runpath=false"

func (c *checker) keepsRunPaths() bool { return c.NewBundle != nil && c.NewBundle.KeepsRunPaths }

// unreachable reports a library that is in the tree, but not in a directory that the object name
// searches. It reports one fault for each object and directory, however many libraries of that
// directory are needed.
func (c *checker) unreachable(name, root, library string, why excuse) {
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
	if c.isAMDs(subject) && c.keepsRunPaths() {
		return letBundleSetIt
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
	if c.keepsRunPaths() {
		return letBundleSetIt + ", or " + remedy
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

// checkRunPaths reports each binary of a bundle whose run path lets the loader take a library from
// outside the bundle.
func (c *checker) checkRunPaths() {
	if !c.IsBundle {
		return
	}
	for _, b := range c.result.Binaries {
		for _, stray := range loader.StrayEntries(c.loader.Behind(b.Path), strings.TrimPrefix(b.Path, c.Prefix)) {
			f := Finding{Path: b.Path, Remedy: c.strayRemedy(b.Path)}
			switch {
			case stray.IsRelative:
				f.Problem = fmt.Sprintf("loads libraries from the working directory, by the entry %q of its run path",
					stray.Entry)
			case c.isAMDs(b.Path) && !stray.MayHijack():
				continue
			case stray.IsFirst:
				f.Problem = "looks in " + stray.Entry + " before it looks in the bundle"
			default:
				if len(c.System) == 0 { // otherwise a library of --system may lie there
					c.minorRunPathFlaw(b.Path, "also looks for libraries in "+stray.Entry+", outside the bundle")
				}
				continue
			}
			c.flaw(f, c.excuseFor(b.Path))
		}
	}
}

func (c *checker) strayRemedy(name string) string {
	remedy := "bundle it again, which repairs the run path"
	if c.keepsRunPaths() {
		remedy = letBundleSetIt
	}
	if c.isAMDs(name) {
		return remedy
	}
	return remedy + ", or link it without that entry"
}

// minorRunPathFlaw reports a flaw with which the binary works on most machines, as bundles of earlier
// releases have them. A new bundle must be free of it.
func (c *checker) minorRunPathFlaw(name, problem string) {
	if c.keepsRunPaths() {
		c.flaw(Finding{name, problem, letBundleSetIt}, c.excuseFor(name))
		return
	}
	c.warn(Finding{Path: name, Problem: problem})
}
