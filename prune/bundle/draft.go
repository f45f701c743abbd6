package bundle

import (
	"context"
	"iter"

	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A draft is a bundle before it is written: a tree whose nodes point at the files on disk.
type draft struct {
	layout  Layout
	rocm    *source
	tree    *tree.Tree
	loader  *loader.Loader     // of tree
	machine *loader.Loader     // of the build machine, where only run paths count
	files   map[string]*origin // of each file and symlink, by its path in the bundle
	closure *closure
	dropped []install.Name // what --drop took that the bundle would have had
	warn    func(string)

	place func(source string) string // tells where a path of rocm lies in tree

	// What the bundle's list will say of its past.
	provenance    Provenance
	choices       install.Choices
	withoutStores []string

	lost *install.Receipt // what an unpacked bundle lacks of its list; nil for a new bundle
}

func newDraft(layout Layout, rs *rules.Rules, filter *rules.Filter, warn func(string)) *draft {
	files := tree.New()
	return &draft{
		layout: layout, place: layout.place, tree: files, loader: loader.New(files, loader.Environment{}), files: map[string]*origin{},
		machine: loader.New(tree.OnDemand(), loader.Environment{Root: "/"}), closure: newClosure(rs, filter), warn: warn,
	}
}

// An origin tells why a path is in the bundle.
type origin struct {
	source     string // its path in ROCm; empty for a file of the user's
	reason     string
	isOptional bool     // the programs start without it
	isOpened   bool     // under this very name, at run time
	openedBy   string   // the user's binary that names it, if it is here for no other reason
	opens      []string // file names of libraries that must be within its reach
	patches    []Patch
	wasPatched bool // in an earlier bundle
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

// markOpened notes that the binary at opener may open the paths under their very names.
func (d *draft) markOpened(names []string, opener string) {
	for _, name := range names {
		if from := d.files[name]; from != nil && (from.source == "" || loader.LibraryName(name) != loader.LibraryName(opener)) {
			from.isOpened = true
		}
	}
}

// arrange makes the files find each other in their new places.
func (d *draft) arrange(setRunPath bool) error {
	d.linkHostLibraries()
	if d.layout == LayoutFlat {
		d.aimPackPaths()
		d.warnOfSharedData()
		if err := d.aimRunPaths(false); err != nil {
			return err
		}
	}
	if setRunPath {
		return d.setRunPaths()
	}
	return nil
}

// prove gives the draft the form that its output can hold, and checks it. Some run paths
// go by way of ../lib or of a symlink, and those are repaired only if the check finds
// an unreachable library.
func (d *draft) prove(ctx context.Context, demands check.Options, hasLinks bool) (*check.Result, error) {
	if !hasLinks {
		d.replaceLinks()
	}
	result, err := check.Run(ctx, d.subject(), demands)
	if err != nil {
		return nil, err
	}
	defer d.warnOfUnreachable()
	switch {
	case !result.HasUnreachable:
		return result, nil
	case !hasLinks:
		if err := d.aimRunPaths(d.layout == LayoutBin); err != nil {
			return nil, err
		}
	case d.layout == LayoutBin && d.tree.At("lib") == nil:
		d.tree.Add("lib", &tree.Node{Link: "bin"})
	default:
		return result, nil
	}
	return check.Run(ctx, d.subject(), demands)
}
