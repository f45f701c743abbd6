package bundle

import (
	"debug/elf"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// patch changes only the bundle's copy of a file.
func (d *draft) patch(name string, changed *tree.Node, told Patch) {
	d.tree.Add(name, changed)
	d.files[name].patches = append(slices.Clip(d.files[name].patches), told)
}

func (d *draft) patchRunPath(name string, o *object.Object, dirs []string) error {
	var tag elf.DynTag
	if o.OwnPath() == nil {
		tag = d.newTag()
	}
	changed, err := o.WithOwnPath(dirs, tag)
	if err != nil {
		return fault.Unfit("cannot change the run path of %s: %w", name, fault.Bare(err)).
			WithHint("link it with -Wl,-rpath,%s", text.ShellWord(strings.Join(dirs, ":")))
	}
	d.patch(name, changed, Patch{What: "run path", Old: strings.Join(o.OwnPath(), ":"), New: strings.Join(dirs, ":")})
	return nil
}

// aimPackPaths lets each library of a flat bundle find its packs, which are now one
// directory nearer: ../.kpack becomes .//.kpack, which is as long.
func (d *draft) aimPackPaths() {
	for name, o := range d.binaries() {
		searches, _ := loader.PackSearches(o, name) // damage is for the check to report
		for _, s := range searches {
			if strings.HasPrefix(s.Path, "..") && strings.HasPrefix(s.Dir+"/", "../.kpack/") {
				const here = ".//"
				changed := d.tree.At(name).WithPatch(tree.Patch{Offset: s.Offset, Bytes: []byte(here)})
				d.patch(name, changed, Patch{What: "pack path", Old: s.Path, New: here + s.Path[len(here):]})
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
func (d *draft) aimRunPaths(alsoApps bool) error {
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
			dirs, isChanged = withEntry(dirs, aimed), isChanged || aimed != entry
		}
		if !isChanged {
			continue
		}
		if err := d.patchRunPath(name, o, dirs); err != nil {
			return err
		}
	}
	return nil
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
	meant = d.place(meant)
	if reached, node := d.tree.Resolve(after[0]); node != nil && reached == meant || strings.HasPrefix(meant, "..") {
		return entry
	}
	if d.tree.At(meant) == nil && !strings.HasPrefix(path.Clean(after[0]), "..") {
		return entry // it leads to nothing either way
	}
	return loader.FromOrigin(name, meant)
}
