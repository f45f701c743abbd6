package loader

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// glibc looks for a library that is not loaded yet in this order:
//
//  1. the DT_RPATH of the object and of all that loaded it, unless the object has a DT_RUNPATH
//  2. LD_LIBRARY_PATH
//  3. the object's DT_RUNPATH
//  4. ld.so.cache and the system's directories, unless the object was linked with -z nodefaultlib
//
// Windows looks in the program's directory, without regard to case.

// A searcher is an object with the directories of steps 1 to 3.
type searcher struct {
	*object.Object
	at    string // the path by which it was opened, which $ORIGIN comes from
	dirs  []string
	rpath []string // the DT_RPATH directories that the libraries it loads inherit
}

func (l *Loader) newSearcher(o *object.Object, at string, inherited, libraryPath []string) searcher {
	s := searcher{Object: o, at: at}
	switch {
	case o.Windows:
		s.dirs = []string{tree.Dir(at)}
	case o.RunPath != nil:
		s.rpath, s.dirs = inherited, slices.Concat(libraryPath, l.Expand(o.RunPath, at))
	default:
		for _, dir := range slices.Concat(l.Expand(o.RPath, at), inherited) {
			if !slices.Contains(s.rpath, dir) {
				s.rpath = append(s.rpath, dir)
			}
		}
		s.dirs = slices.Concat(s.rpath, libraryPath)
	}
	return s
}

// Find returns where o, whose path is at, finds the library needed, or "". It ignores
// LD_LIBRARY_PATH and any DT_RPATH that o would inherit.
func (l *Loader) Find(o *object.Object, at, needed string) string {
	found, _ := l.search(l.newSearcher(o, at, nil, nil), needed)
	return found
}

// Dirs returns the directories of the tree in which o, whose path is at, looks for libraries. Like
// Find, it ignores LD_LIBRARY_PATH and any inherited DT_RPATH.
func (l *Loader) Dirs(o *object.Object, at string) []string {
	return l.newSearcher(o, at, nil, nil).dirs
}

// search returns the path of a library. If the library is not found, obstacle may be a file with
// the right name that could not be loaded.
func (l *Loader) search(s searcher, needed string) (found, obstacle string) {
	for _, candidate := range l.candidates(s, needed) {
		dir, node := l.Tree.Resolve(tree.Dir(candidate))
		if node == nil {
			continue
		}
		candidate = path.Join(dir, path.Base(candidate))
		realPath, node := l.Tree.Resolve(candidate)
		library, err := l.read(realPath)
		switch {
		case l.Suits(s.Object, realPath):
			return candidate, ""
		case node == nil, library != nil && !library.Suits(s.Object), errors.Is(err, object.ErrOtherMachine):
		case errors.Is(err, fs.ErrPermission):
			obstacle = candidate
		default: // glibc skips the files of the cases above, but stops searching at a file that is no library
			return "", candidate
		}
	}
	return "", obstacle
}

// candidates returns the paths at which a library is looked for, in order.
func (l *Loader) candidates(s searcher, needed string) (paths []string) {
	if strings.Contains(needed, "/") {
		return l.Expand([]string{needed}, s.at)
	}
	for _, dir := range s.dirs {
		if !s.Windows {
			for _, below := range l.subdirectories() {
				paths = append(paths, dir+"/"+path.Join(below, needed))
			}
			continue
		}
		for _, name := range l.Tree.Children(dir) {
			if strings.EqualFold(name, needed) {
				paths = append(paths, dir+"/"+name)
			}
		}
	}
	if !l.HasSystem || s.Windows {
		return paths
	}
	system := slices.Clone(l.Cache[needed])
	for _, dir := range l.SystemDirs {
		system = append(system, dir+"/"+needed)
	}
	return append(paths, slices.DeleteFunc(l.Expand(system, ""), func(file string) bool { return s.SkipsSystemDirs && IsSystemDir(tree.Dir(file)) })...)
}
