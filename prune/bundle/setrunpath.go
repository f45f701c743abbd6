package bundle

import (
	"debug/elf"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// setRunPaths gives each binary a run path that stays in the bundle and reaches its libraries, as
// CMake's install step would. The run paths of ROCm's binaries may gain entries, but lose none.
func (d *draft) setRunPaths() error {
	byName, moved := tree.ByBaseName(d.tree.Names()), d.directoriesByDisk()
	for name, o := range d.binaries() {
		if !usesRunPath(o) {
			continue
		}
		from, runPath := d.files[name], o.OwnPath()
		wanted := from.opens
		if from.source == "" || runPath == nil {
			wanted = slices.Concat(o.Needed, from.opens)
		}
		if from.source == "" {
			runPath = d.translate(o, name, moved)
		}
		for _, file := range wanted {
			library := tree.Topmost(byName[strings.ToLower(file)], func(name string) bool { return path.Base(name) == file && d.loader.Suits(o, name) })
			if library != "" && !d.reaches(o, name, runPath, file) {
				runPath = withEntry(runPath, loader.FromOrigin(name, tree.Dir(library)))
			}
		}
		if slices.Equal(runPath, o.OwnPath()) {
			continue
		}
		// Add $ORIGIN too: if the binary builds a library's name at run time, that library most
		// likely lies beside the binary.
		if err := d.patchRunPath(name, o, withEntry(runPath, "$ORIGIN")); err != nil {
			return err
		}
	}
	return nil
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

// reaches reports whether a run path would lead the object at name to a library.
func (d *draft) reaches(o *object.Object, name string, runPath []string, file string) bool {
	return slices.ContainsFunc(d.loader.Expand(runPath, name), func(dir string) bool { return d.loader.Suits(o, path.Join(".", dir, file)) })
}

// directoriesByDisk maps the real path of each directory on disk to the bundle's directory that
// received its files.
func (d *draft) directoriesByDisk() map[string]string {
	moved, seen := map[string]string{}, map[string]bool{}
	for _, name := range d.tree.Names() {
		node := d.tree.At(name)
		if node.IsDir && node.Disk != "" {
			moved[d.machine.Tree.RealPath(node.Disk)] = name
		}
		if parent := filepath.Dir(node.Disk); node.Disk != "" && !seen[parent] {
			seen[parent], moved[d.machine.Tree.RealPath(parent)] = true, tree.Dir(name)
		}
	}
	delete(moved, "")
	return moved
}

// translate returns the run path that one of the user's binaries needs in the bundle. An entry
// that led to files which are now bundled is pointed at their new directory. An entry that leads
// out of the bundle is removed.
func (d *draft) translate(o *object.Object, name string, moved map[string]string) (runPath []string) {
	disk := d.machine.Tree.RealPath(d.tree.At(name).Disk)
	for _, entry := range o.OwnPath() {
		inBundle := d.loader.Expand([]string{entry}, name)
		meant, hasMoved := "", false
		for _, dir := range d.machine.Expand([]string{entry}, disk) {
			meant, hasMoved = moved[d.machine.Tree.RealPath(tree.OnDisk(dir))]
		}
		isRight := false
		if len(inBundle) > 0 {
			reached, node := d.tree.Resolve(inBundle[0])
			isRight = node != nil && reached == meant
			// A directory that is not there yet may be meant for the user's plug-ins.
			if node != nil || reached != "" && !hasMoved {
				runPath = withEntry(runPath, entry)
			}
		}
		if hasMoved && !isRight {
			runPath = withEntry(runPath, loader.FromOrigin(name, meant))
		}
	}
	return runPath
}

// newTag chooses the ELF tag for a binary that has no run path yet. It is DT_RPATH if a program of
// the bundle relies on DT_RPATH, because a library with DT_RUNPATH ignores the program's DT_RPATH.
func (d *draft) newTag() elf.DynTag {
	if len(d.inheritedDirs()) > 0 {
		return elf.DT_RPATH
	}
	return elf.DT_RUNPATH
}

// inheritedDirs returns the bundle's directories that are in the DT_RPATH of its programs.
// Libraries inherit those directories.
func (d *draft) inheritedDirs() (dirs []string) {
	for name, o := range d.binaries() {
		if o.IsProgram && o.RunPath == nil {
			dirs = append(dirs, d.loader.Dirs(o, name)...)
		}
	}
	return dirs
}

// warnOfUnreachable warns of each library that was bundled because one of the user's binaries may
// open it at run time, but that this binary would not find.
func (d *draft) warnOfUnreachable() {
	inheritedDirs := d.inheritedDirs()
	for _, name := range d.tree.Names() {
		from := d.files[name]
		if from == nil || from.openedBy == "" {
			continue
		}
		o := d.loader.Behind(from.openedBy)
		if o == nil || !usesRunPath(o) || d.loader.Find(o, from.openedBy, path.Base(name)) != "" {
			continue
		}
		isInherited := o.RunPath == nil && slices.ContainsFunc(inheritedDirs, func(dir string) bool { return d.loader.Suits(o, path.Join(".", dir, path.Base(name))) })
		if !isInherited {
			d.warn(fmt.Sprintf("%s may open %s at run time, but cannot reach it by its run path; use --set-runpath", from.openedBy, name))
		}
	}
}
