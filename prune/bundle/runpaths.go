package bundle

import (
	"debug/elf"
	"path"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// setRunPaths gives each binary a run path that stays in the bundle and reaches its libraries, as
// CMake's install step would. A binary whose run path does that already is not changed. system holds
// the names from --system.
func (d *draft) setRunPaths(system []string) error {
	moved := d.directoriesByDisk()
	// Programs come first, since a library may inherit a program's run path.
	for _, forPrograms := range []bool{true, false} {
		finder := d.newLibraryFinder()
		for name, o := range d.binaries() {
			if !usesRunPath(o) || o.IsProgram != forPrograms {
				continue
			}
			inside, outside := d.retainedEntries(name, moved, system)
			for _, library := range finder.unreached(o, name, inside, slices.Concat(o.Needed, finder.notLoaded(name))) {
				// The empty entry of a run path that is empty as a whole would now mean the working directory.
				inside = withEntry(text.Without(inside, []string{""}), loader.FromOrigin(name, tree.Dir(library)))
			}
			if slices.Equal(slices.Concat(inside, outside), o.OwnPath()) {
				continue
			}
			// Add $ORIGIN too: if the binary builds a library's name at run time, that library most
			// likely lies beside the binary.
			if err := d.patchRunPath(name, o, slices.Concat(withEntry(inside, "$ORIGIN"), outside)); err != nil {
				return err
			}
		}
	}
	return nil
}

// retainedEntries returns what becomes of a binary's own run path: the entries that come first, and
// those for directories of the user's system, which come last.
func (d *draft) retainedEntries(name string, moved map[string]string, system []string) (first, last []string) {
	o := d.loader.Behind(name)
	strays := loader.StrayEntries(o, name)
	switch {
	case d.rocm.IsRemade: // the binary may be signed, so only a lost symlink justifies a change
		return o.OwnPath(), nil
	case d.files[name].source != "":
		first = o.OwnPath()
		for _, stray := range strays {
			if stray.MayHijack() {
				first = text.Without(first, []string{stray.Entry})
			}
		}
		return first, nil
	}
	first = d.translate(o, name, moved)
	for _, stray := range strays {
		if d.holdsSystemLibrary(stray.Entry, system) {
			last = withEntry(last, stray.Entry)
		}
	}
	isSearched := map[string]bool{}
	for _, entry := range o.OwnPath() {
		isSearched[d.dirOf(entry, name)] = true
	}
	leadsFurther := slices.ContainsFunc(first, func(entry string) bool { return !isSearched[d.dirOf(entry, name)] })
	if len(strays) == 0 && !leadsFurther { // if entries are added later, those for the system must stay last
		inside := slices.DeleteFunc(slices.Clone(o.OwnPath()), path.IsAbs)
		return inside, text.Without(o.OwnPath(), inside)
	}
	return first, last
}

// dirOf returns the real path of the bundle's directory that an entry of a binary's run path leads to.
// If there is none, it returns the entry.
func (d *draft) dirOf(entry, name string) string {
	for _, dir := range d.loader.Expand([]string{entry}, name) {
		if realPath, node := d.tree.Resolve(dir); node != nil {
			return realPath
		}
	}
	return entry
}

// holdsSystemLibrary reports whether an entry of a run path leads to a library of --system on the build
// machine. The user's machine probably has that library in the same place.
func (d *draft) holdsSystemLibrary(entry string, system []string) bool {
	dir := d.machine.Tree.RealPath(entry)
	return path.IsAbs(entry) && dir != "" && slices.ContainsFunc(d.machine.Tree.Children(dir), func(file string) bool {
		return loader.IsLibraryFile(file) && loader.IsOneOf(file, system)
	})
}

// usesRunPath reports whether a binary can have a run path. Windows binaries cannot, and glibc
// aborts a static program that has a run path.
func usesRunPath(o *object.Object) bool {
	return !o.Windows && (len(o.Needed) > 0 || o.Interpreter != "" || o.OwnPath() != nil)
}

func withEntry(runPath []string, entry string) []string {
	if slices.Contains(runPath, entry) {
		return runPath
	}
	return append(slices.Clip(runPath), entry)
}

// newTag chooses the ELF tag for a binary that has no run path yet. It is DT_RPATH if a program of
// the bundle relies on DT_RPATH, because a library with DT_RUNPATH ignores the program's DT_RPATH.
func (d *draft) newTag() elf.DynTag {
	for name, o := range d.binaries() {
		if o.IsProgram && !o.Windows && o.RunPath == nil && len(d.loader.Dirs(o, name)) > 0 {
			return elf.DT_RPATH
		}
	}
	return elf.DT_RUNPATH
}
