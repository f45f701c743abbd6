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
	loader  *loader.Loader     // finds libraries in tree
	machine *loader.Loader     // finds libraries on the build machine, ignoring LD_LIBRARY_PATH and ld.so.cache
	files   map[string]*origin // the origin of each file and symlink, by its path in the bundle
	closure *closure
	dropped []install.Name // paths that the bundle would have had without --drop
	warn    func(string)

	place func(source string) string // maps a path in rocm to its path in tree

	// The next fields go into the bundle's list, to record how the bundle was made.
	provenance    install.Provenance
	choices       install.Choices
	withoutStores []string

	lost *install.Receipt // for Remake, the listed files that are missing on disk; nil for Make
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
	isOpened   bool     // a binary may open it at run time under exactly this name
	openedBy   string   // the user's binary that mentions this library, if that is the only reason to include it
	opens      []string // file names of libraries that this binary may open, and so must be able to find
	patches    []Patch
	wasPatched bool // the file was patched when an earlier bundle was made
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

// markOpened records that the binary opener may open the given paths at run time, so that a zip
// keeps those exact names. A ROCm library that mentions its own name does not count.
func (d *draft) markOpened(names []string, opener string) {
	for _, name := range names {
		if from := d.files[name]; from != nil && (from.source == "" || loader.LibraryName(name) != loader.LibraryName(opener)) {
			from.isOpened = true
		}
	}
}

// arrange adds the symlinks, and patches the run paths and pack paths, that the binaries need to
// find their files in the bundle's layout.
func (d *draft) arrange(setRunPath bool) error {
	d.linkHostLibraries()
	if d.layout == LayoutFlat {
		d.rewritePackPaths()
		d.warnOfSharedData()
		if err := d.rewriteRunPaths(false); err != nil {
			return err
		}
	}
	if setRunPath {
		return d.setRunPaths()
	}
	return nil
}

// verify checks the draft, after replacing its symlinks if the output format cannot hold them.
// Some run paths lead through ../lib or through a symlink. Those are repaired, and the check is
// repeated, only if the first check finds an unreachable library.
func (d *draft) verify(ctx context.Context, demands check.Options, hasLinks bool) (*check.Result, error) {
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
		if err := d.rewriteRunPaths(d.layout == LayoutBin); err != nil {
			return nil, err
		}
	case d.layout == LayoutBin && d.tree.At("lib") == nil:
		d.tree.Add("lib", &tree.Node{Link: "bin"})
	default:
		return result, nil
	}
	return check.Run(ctx, d.subject(), demands)
}
