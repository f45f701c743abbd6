package bundle

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A patch changes only the bundle's copy of a file, and moves no byte of it.
func (d *draft) patch(name string, change tree.Patch, told Patch) {
	d.tree.Add(name, d.tree.At(name).WithPatch(change))
	d.files[name].patches = append(slices.Clip(d.files[name].patches), told)
}

// patchRunPath reports whether the binary has that run path now.
func (d *draft) patchRunPath(name string, o *object.Object, dirs []string) bool {
	change, fits := o.PatchOwnPath(dirs)
	if fits && !slices.Equal(dirs, o.OwnPath()) {
		d.patch(name, change, Patch{What: "run path", Old: strings.Join(o.OwnPath(), ":"), New: strings.Join(dirs, ":")})
	}
	return fits
}

// aimPackPaths lets each library of a flat bundle find its packs, which are now one
// directory nearer: ../.kpack becomes .//.kpack, which is as long.
func (d *draft) aimPackPaths() {
	for name, o := range d.binaries() {
		paths, _ := o.ReadPackPaths() // damage is for the check to report
		for _, p := range paths {
			rest, goesUp := strings.CutPrefix(p.Path, "../")
			if goesUp && strings.HasPrefix(path.Join(tree.Dir(name), p.Path), "../.kpack/") {
				d.patch(name, tree.Patch{Offset: p.Offset, Bytes: []byte(".//")}, Patch{What: "pack path", Old: p.Path, New: ".//" + rest})
			}
		}
	}
}

// warnOfSharedData names the data that a library looks for in ../share, by a path that
// is compiled into its code.
func (d *draft) warnOfSharedData() {
	for _, store := range slices.Sorted(maps.Keys(d.closure.stores)) {
		for _, dir := range d.closure.rules.Stores[store].Dirs {
			if d.closure.stores[store] && strings.HasPrefix(dir, "share/") && d.tree.At(dir) != nil {
				d.warn(dir + " is looked for one directory above its library, which in a flat bundle is outside; use --layout bin")
			}
		}
	}
}

// aimRunPaths points each entry of ROCm's run paths at where its directory is now. The
// programs' own are read as if they lay in ROCm's bin, if they are to be aimed too.
func (d *draft) aimRunPaths(alsoApps bool) {
	for name, o := range d.binaries() {
		source := d.files[name].source
		if source == "" && alsoApps {
			source = name
		}
		if source == "" {
			continue
		}
		var dirs []string
		isChanged := false
		for _, entry := range o.OwnPath() {
			aimed := d.aim(entry, source, name)
			if isChanged = isChanged || aimed != entry; !slices.Contains(dirs, aimed) {
				dirs = append(dirs, aimed)
			}
		}
		if isChanged {
			d.patchRunPath(name, o, dirs)
		}
	}
}

// aim returns an entry of a run path as it must read once its binary has moved from
// source in ROCm to name in the bundle.
func (d *draft) aim(entry, source, name string) string {
	before, after := d.rocm.loader.Expand([]string{entry}, source), d.loader.Expand([]string{entry}, name)
	if len(before) == 0 {
		return entry
	}
	meant, node := d.rocm.Tree.Resolve(before[0])
	if node == nil {
		meant = path.Clean(before[0])
	}
	meant = d.layout.place(meant)
	if reached, node := d.tree.Resolve(after[0]); node != nil && reached == meant || strings.HasPrefix(meant, "..") {
		return entry
	}
	if d.tree.At(meant) == nil && !strings.HasPrefix(path.Clean(after[0]), "..") {
		return entry // it leads to nothing either way
	}
	return loader.FromOrigin(name, meant)
}

// setRunPaths gives each of the user's binaries a run path that stays in the bundle and
// reaches its libraries, as CMake's install step would. Where that does not fit, the
// check tells how to link.
func (d *draft) setRunPaths() {
	byName := map[string]string{} // the topmost of each name
	for _, name := range d.tree.Names() {
		if other, ok := byName[path.Base(name)]; !ok || strings.Count(name, "/") < strings.Count(other, "/") {
			byName[path.Base(name)] = name
		}
	}
	for name, o := range d.binaries() {
		if d.files[name].source != "" || o.OwnPath() == nil {
			continue
		}
		dirs := slices.DeleteFunc(slices.Clone(o.OwnPath()), func(entry string) bool { return !d.leadsInside(entry, name) })
		for _, needed := range o.Needed {
			library, ok := byName[needed]
			if entry := loader.FromOrigin(name, tree.Dir(library)); ok && d.loader.Find(o, name, needed) == "" && !slices.Contains(dirs, entry) {
				dirs = append(dirs, entry)
			}
		}
		if slices.Equal(dirs, o.OwnPath()) {
			continue
		}
		// What it opens at run time most likely lies beside it.
		withOrigin := slices.Concat([]string{"$ORIGIN"}, slices.DeleteFunc(slices.Clone(dirs), func(entry string) bool { return entry == "$ORIGIN" }))
		if !d.patchRunPath(name, o, withOrigin) {
			d.patchRunPath(name, o, dirs)
		}
	}
}

// leadsInside reports whether an entry of a run path is a directory of the bundle.
func (d *draft) leadsInside(entry, name string) bool {
	return slices.ContainsFunc(d.loader.Expand([]string{entry}, name), func(dir string) bool {
		_, node := d.tree.Resolve(dir)
		return node != nil
	})
}
