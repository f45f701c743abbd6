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

// patch replaces the bundle's copy of a file with a patched version, and records the change for
// the report. The file on disk is not changed.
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

// checkSharedData refuses a flat bundle with data that its library would not find, because the library
// looks in ../share by a path that is compiled into its code.
func (d *draft) checkSharedData() error {
	if d.layout != LayoutFlat {
		return nil
	}
	for _, store := range slices.Sorted(maps.Keys(d.closure.stores)) {
		for _, dir := range d.closure.rules.Stores[store].Dirs {
			if d.closure.stores[store] && strings.HasPrefix(dir, "share/") && d.tree.At(dir) != nil {
				return fault.Unfit("%s is looked for above its library, which is outside a flat bundle", dir).
					WithHint("use --layout bin, or do without that data with --drop %s", dir)
			}
		}
	}
	return nil
}

// rewriteRunPaths updates the run paths of ROCm's binaries to the directories' locations in the bundle.
func (d *draft) rewriteRunPaths() error {
	for name, o := range d.binaries() {
		source := d.files[name].source
		if source == "" {
			continue
		}
		var dirs []string
		isChanged := false
		for _, entry := range o.OwnPath() {
			rewritten := d.rewriteEntry(entry, source, name)
			dirs, isChanged = withEntry(dirs, rewritten), isChanged || rewritten != entry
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

// rewriteEntry returns the new form of a run path entry, for a binary that has moved from source
// in ROCm to name in the bundle.
func (d *draft) rewriteEntry(entry, source, name string) string {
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
		return entry // the bundle lacks the directory, so rewriting would not help
	}
	return loader.FromOrigin(name, meant)
}
