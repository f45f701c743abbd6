package bundle

import (
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// withVisiblePackDir returns a path with kpacks in place of each directory .kpack. The result has the
// same length. A path in a Windows library may have backslashes.
func withVisiblePackDir(name string) string {
	if !strings.Contains(name, loader.HiddenPackDir) {
		return name
	}
	renamed, start := []byte(name), 0
	for part := range strings.SplitSeq(strings.ReplaceAll(name, `\`, "/"), "/") {
		if part == loader.HiddenPackDir {
			copy(renamed[start:], loader.VisiblePackDir)
		}
		start += len(part) + 1
	}
	return string(renamed)
}

// rewritePackPaths aims each split library at the place of its packs in the bundle. The new path has
// the length of the old one, and so is patched in place: ../.kpack becomes ../kpacks, or .//kpacks in a
// flat bundle, whose libraries have moved up one directory.
func (d *draft) rewritePackPaths() {
	for name, o := range d.binaries() {
		searches, _ := loader.PackSearches(o, name) // damage is for the check to report
		for _, s := range searches {
			rewritten := withVisiblePackDir(s.Path)
			leadsAboveRoot := strings.HasPrefix(withVisiblePackDir(s.Dir)+"/", "../"+loader.VisiblePackDir+"/")
			if leadsAboveRoot && strings.HasPrefix(s.Path, "..") {
				rewritten = ".//" + rewritten[len("../"):]
			}
			if rewritten != s.Path {
				changed := d.tree.At(name).WithPatch(tree.Patch{Offset: s.Offset, Bytes: []byte(rewritten)})
				d.patch(name, changed, Patch{What: "pack path", Old: s.Path, New: rewritten})
			}
		}
	}
}

// revealPacks gives the hidden .kpack of an earlier release's bundle today's name. That changes the
// split libraries, so it leaves a bundle alone that shows any sign of having been signed.
func (d *draft) revealPacks(differences []Difference) {
	isAltered := slices.ContainsFunc(differences, func(difference Difference) bool {
		return difference.What != DifferenceMode && difference.What != DifferenceRelinked
	})
	hasHiddenPacks := d.tree.At(loader.HiddenPackDir) != nil && d.tree.At(loader.VisiblePackDir) == nil
	if !hasHiddenPacks || isAltered || len(d.lost.Files) > 0 {
		return
	}
	for name, o := range d.binaries() {
		if searches, _ := loader.PackSearches(o, name); searches != nil && o.IsSigned {
			return
		}
	}
	renamed, files := tree.New(), map[string]*origin{}
	for _, name := range d.tree.Names() {
		node := d.tree.At(name)
		if node.Link != "" {
			node = &tree.Node{Link: withVisiblePackDir(node.Link)}
		}
		renamed.Add(withVisiblePackDir(name), node)
		if from := d.files[name]; from != nil {
			files[withVisiblePackDir(name)] = from
		}
	}
	d.setTree(renamed, files)
	d.rewritePackPaths()
}
