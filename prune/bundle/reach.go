package bundle

import (
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A libraryFinder tells which of the bundle's libraries a binary would not find.
type libraryFinder struct {
	*draft
	byName    map[string][]string // the bundle's paths, by base name in lower case
	inherited []string            // the directories that every program hands down to its libraries by DT_RPATH
}

func (d *draft) newLibraryFinder() libraryFinder {
	f, isFirst := libraryFinder{draft: d, byName: tree.ByBaseName(d.tree.Names())}, true
	for name, o := range d.binaries() {
		if !o.IsProgram || !usesRunPath(o) || d.files[name].isOptional {
			continue
		}
		var dirs []string
		if o.RunPath == nil {
			dirs = d.loader.Dirs(o, name)
		}
		if isFirst {
			f.inherited, isFirst = dirs, false
		}
		f.inherited = slices.DeleteFunc(f.inherited, func(dir string) bool { return !slices.Contains(dirs, dir) })
	}
	return f
}

// notLoaded returns the libraries that a binary may open at run time, and that are not loaded with it.
func (f libraryFinder) notLoaded(name string) []string {
	opens := slices.Clone(f.files[name].opens)
	if len(opens) == 0 {
		return nil
	}
	p := f.loader.Load(name)
	return slices.DeleteFunc(opens, p.HasLoaded)
}

// unreached returns the paths of those of the wanted libraries that are in the bundle, but that the
// binary at name would not find with the given run path.
func (f libraryFinder) unreached(o *object.Object, name string, runPath, wanted []string) (libraries []string) {
	dirs := f.loader.Expand(runPath, name)
	if o.RunPath == nil && !o.IsProgram {
		dirs = append(dirs, f.inherited...)
	}
	for _, file := range wanted {
		library := tree.Topmost(f.byName[strings.ToLower(file)], func(candidate string) bool {
			// ROCm's copy of a system library, such as libgomp, must not replace the system's for the user.
			isStandIn := f.files[candidate] != nil && f.files[candidate].source != "" && f.files[name].source == "" &&
				loader.IsSystem(f.closure.rules, file, false)
			return path.Base(candidate) == file && f.loader.Suits(o, candidate) && !isStandIn
		})
		isReached := slices.ContainsFunc(dirs, func(dir string) bool {
			return f.loader.Suits(o, strings.TrimPrefix(dir+"/"+file, "/"))
		})
		if library != "" && !isReached {
			libraries, dirs = append(libraries, library), append(dirs, tree.Dir(library))
		}
	}
	return libraries
}

// needsLibLink reports whether a binary needs a library by way of ROCm's lib, which in the layout bin
// has become bin. A symlink then spares the binary a change.
func (d *draft) needsLibLink() bool {
	if d.layout != LayoutBin || d.tree.At("lib") != nil {
		return false
	}
	finder := d.newLibraryFinder()
	for name, o := range d.binaries() {
		dirs, wanted := d.loader.Dirs(o, name), slices.Concat(o.Needed, finder.notLoaded(name))
		for _, library := range finder.unreached(o, name, o.OwnPath(), wanted) {
			formerDir := "lib" + strings.TrimPrefix(tree.Dir(library), "bin")
			if slices.ContainsFunc(dirs, func(dir string) bool { return path.Clean(dir) == formerDir }) {
				return true
			}
		}
	}
	return false
}

// unreachableOpenings returns a fault for each library that a binary may open at run time, but would
// not find. The check cannot see those, since it follows only the libraries that are linked.
func (d *draft) unreachableOpenings() (faults []check.Finding) {
	finder := d.newLibraryFinder()
	for name, o := range d.binaries() {
		if !usesRunPath(o) {
			continue
		}
		for _, library := range finder.unreached(o, name, o.OwnPath(), finder.notLoaded(name)) {
			faults = append(faults, check.Finding{
				Path: name, Problem: "may open " + library + " at run time, but cannot reach it by its run path",
				Remedy: "leave out --set-runpath=false",
			})
		}
	}
	return faults
}
