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

// setRunPaths gives each binary a run path that stays in the bundle and reaches its
// libraries, as CMake's install step would. ROCm's own are only added to.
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
		// What it opens under a name that it puts together most likely lies beside it.
		if err := d.patchRunPath(name, o, withEntry(runPath, "$ORIGIN")); err != nil {
			return err
		}
	}
	return nil
}

// usesRunPath is false for Windows, and for a static program, which glibc stops if it has one.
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

// directoriesByDisk tells where in the bundle the content of a directory on disk went.
// Its keys are real paths.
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

// translate returns the run path of one of the user's binaries as it must read in the
// bundle. An entry that led to files of the bundle leads there again, and one that
// leads out of the bundle goes.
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

// newTag returns the tag for a binary that has no run path. DT_RUNPATH would cut a
// library off from the DT_RPATH of its program.
func (d *draft) newTag() elf.DynTag {
	if len(d.handedDown()) > 0 {
		return elf.DT_RPATH
	}
	return elf.DT_RUNPATH
}

// handedDown returns the directories of the bundle in the DT_RPATH of its programs.
func (d *draft) handedDown() (dirs []string) {
	for name, o := range d.binaries() {
		if o.IsProgram && o.RunPath == nil {
			dirs = append(dirs, d.loader.Dirs(o, name)...)
		}
	}
	return dirs
}

// warnOfUnreachable names each library that is in the bundle because one of the user's
// binaries may open it, and that this one would not find.
func (d *draft) warnOfUnreachable() {
	handedDown := d.handedDown()
	for _, name := range d.tree.Names() {
		from := d.files[name]
		if from == nil || from.openedBy == "" {
			continue
		}
		o := d.loader.Behind(from.openedBy)
		if o == nil || !usesRunPath(o) || d.loader.Find(o, from.openedBy, path.Base(name)) != "" {
			continue
		}
		isInherited := o.RunPath == nil && slices.ContainsFunc(handedDown, func(dir string) bool { return d.loader.Suits(o, path.Join(".", dir, path.Base(name))) })
		if !isInherited {
			d.warn(fmt.Sprintf("%s may open %s at run time, but cannot reach it by its run path; use --set-runpath", from.openedBy, name))
		}
	}
}
