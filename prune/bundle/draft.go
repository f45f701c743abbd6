package bundle

import (
	"context"
	"iter"

	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A draft is a bundle before it is written: a tree whose nodes point at the files on disk.
type draft struct {
	layout  Layout
	rocm    *source
	tree    *tree.Tree
	loader  *loader.Loader     // of tree
	files   map[string]*origin // of each file and symlink, by its path in the bundle
	closure *closure
	dropped []install.Name // what --drop took that the bundle would have had
	warn    func(string)
}

// An origin tells why a path is in the bundle.
type origin struct {
	source     string // its path in ROCm; empty for a file of the user's
	reason     string
	isOptional bool // the programs start without it
	isOpened   bool // under this very name, at run time
	patches    []Patch
}

// binaries yields the programs and libraries of the draft, sorted by path.
func (d *draft) binaries() iter.Seq2[string, *object.Object] {
	return func(yield func(string, *object.Object) bool) {
		for _, name := range d.tree.Names() {
			if o, _ := d.loader.Object(name); o != nil && !yield(name, o) {
				return
			}
		}
	}
}

// arrange makes the files find each other in their new places.
func (d *draft) arrange(hasLinks, setRunPath bool) {
	d.linkHostLibraries()
	if d.layout == LayoutFlat {
		d.aimPackPaths()
		d.warnOfSharedData()
	}
	if setRunPath {
		d.setRunPaths()
	}
	if d.layout == LayoutFlat {
		d.aimRunPaths(false)
	}
	if !hasLinks {
		d.replaceLinks()
	}
}

// prove checks the draft. Some run paths go by way of ../lib or of a symlink, which is
// allowed for only if a library is out of reach without.
func (d *draft) prove(ctx context.Context, demands check.Options, hasLinks bool) (*check.Result, error) {
	result, err := check.Run(ctx, d.subject(), demands)
	switch {
	case err != nil || !result.HasUnreachable:
		return result, err
	case !hasLinks:
		d.aimRunPaths(d.layout == LayoutBin)
	case d.layout == LayoutBin && d.tree.At("lib") == nil:
		d.tree.Add("lib", &tree.Node{Link: "bin"})
	default:
		return result, nil
	}
	return check.Run(ctx, d.subject(), demands)
}
