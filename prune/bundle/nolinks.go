package bundle

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// replaceLinks removes all symlinks for a zip, because most unzip programs turn a symlink into a
// short text file. A library is stored under each name that it is loaded by or that --keep
// matches, and any other file under all of its names.
func (d *draft) replaceLinks() {
	plain, files := tree.New(), map[string]*origin{}
	store := func(name, realPath string) {
		plain.Add(name, d.tree.At(realPath))
		if from := d.files[realPath]; from != nil {
			files[name] = new(*from)
		}
	}
	names := d.tree.Names()
	libraries := map[string][]string{} // by a library's real path: its names in the same directory
	for _, name := range names {
		realPath, node := d.tree.Resolve(name)
		switch {
		case node == nil: // keep a dangling link, so that the check reports it
			store(name, name)
		case node.IsDir && realPath != name:
			d.copyLinkedDirectory(name, realPath, names, store)
		case loader.IsLibraryFile(realPath) && d.loader.Behind(name) != nil && tree.Dir(name) == tree.Dir(realPath):
			libraries[realPath] = append(libraries[realPath], name)
		default:
			store(name, realPath)
		}
	}
	needed := map[string]bool{}
	for _, o := range d.binaries() {
		for _, name := range o.Needed {
			needed[strings.ToLower(path.Base(name))] = true
		}
	}
	for realPath, aliases := range libraries {
		inUse := d.namesInUse(realPath, aliases, needed)
		for _, name := range aliases {
			if d.files[name].isKept || slices.Contains(inUse, name) {
				store(name, realPath)
			}
		}
	}
	d.setTree(plain, files)
}

// copyLinkedDirectory replaces a user's symlink to a directory with copies of that directory's
// files. It skips ROCm's symlinks to directories: only run paths use those, and the run paths are
// rewritten instead.
func (d *draft) copyLinkedDirectory(link, dir string, names []string, store func(name, realPath string)) {
	if d.files[link].source != "" || dir == "" || strings.HasPrefix(link, dir+"/") {
		return
	}
	first, _ := slices.BinarySearch(names, dir+"/")
	for _, name := range names[first:] {
		rest, isInside := strings.CutPrefix(name, dir+"/")
		if !isInside {
			return
		}
		if realPath, node := d.tree.Resolve(name); node.IsFile() {
			store(link+"/"+rest, realPath)
		}
	}
}

// namesInUse returns those of a library's names that a binary asks for.
func (d *draft) namesInUse(realPath string, aliases []string, needed map[string]bool) []string {
	used := slices.DeleteFunc(slices.Clone(aliases), func(name string) bool {
		return !needed[strings.ToLower(path.Base(name))] && !d.files[name].isOpened
	})
	if len(used) > 0 {
		return used
	}
	// No binary contains any of the names, so the name must be built at run time. A program opens
	// its plug-ins by their shortest names. ROCm's libraries open each other by the shortest name
	// or by the soname.
	shortest := slices.MinFunc(aliases, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	soname := path.Join(tree.Dir(realPath), d.loader.Behind(realPath).Soname)
	from := d.files[realPath]
	switch {
	case from.source == "" || !slices.Contains(aliases, soname):
		return []string{shortest}
	case d.closure.opener(from.source) == "":
		return []string{soname}
	}
	return slices.Compact([]string{shortest, soname})
}
