package loader

import (
	"path"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// The directory of the packs. A bundle renames ROCm's, since many tools skip hidden files. The two
// names have the same length, so that the path in a library can be patched in place.
const (
	HiddenPackDir  = ".kpack"
	VisiblePackDir = "kpacks"
)

// A PackSearch is one place where a split library looks for its GPU code. A split library keeps
// that code in separate .kpack files, called packs.
type PackSearch struct {
	object.PackPath
	Dir   string                 // the searched directory, relative to the tree's root; it may be outside the tree
	Takes func(pack string) bool // reports whether the library would accept a pack with this file name
}

// PackSearches returns where o, whose real path is at, looks for its packs. An error means that o
// is damaged.
func PackSearches(o *object.Object, at string) (searches []PackSearch, err error) {
	paths, err := o.ReadPackPaths()
	for _, p := range paths {
		// AMD's loader normalises the path before it asks the file system.
		pattern := path.Join(tree.Dir(at), strings.ReplaceAll(p.Path, `\`, "/"))
		start, _, isPerTarget := strings.Cut(path.Base(pattern), "@GFXARCH@")
		if isPerTarget {
			start += "gfx"
		} else { // a manifest, which lists the packs beside it
			start = strings.TrimSuffix(start, path.Ext(start))
		}
		searches = append(searches, PackSearch{p, tree.Dir(pattern), func(pack string) bool { return strings.HasPrefix(path.Base(pack), start) }})
	}
	return searches, err
}
