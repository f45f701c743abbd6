package bundle

import (
	"context"
	"iter"

	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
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
	dropped []receipt.Name // paths that the bundle would have had without --drop
	warn    func(string)

	place func(source string) string // maps a path in rocm to its path in tree

	// The next fields go into the bundle's list, to record how the bundle was made.
	provenance    receipt.Provenance
	choices       receipt.Choices
	withoutStores []string

	lost *receipt.Receipt // for Remake, the listed files that are missing on disk; nil for Make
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
	isKept     bool     // --keep matches this name, so a zip must have it
	opens      []string // file names of libraries that this binary may open, and so must be able to find
	patches    []Patch
	wasPatched bool // the file was patched when an earlier bundle was made
}

func (d *draft) setTree(t *tree.Tree, files map[string]*origin) {
	d.tree, d.files, d.loader = t, files, loader.New(t, loader.Environment{})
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

// arrange lets each binary find its libraries in the bundle's layout. hasLinks tells whether the
// output's format can hold symlinks.
func (d *draft) arrange(hasLinks bool, demands check.Options) error {
	if !hasLinks {
		d.replaceLinks()
	} else if d.needsLibLink() {
		d.tree.Add("lib", &tree.Node{Link: "bin"})
	}
	if demands.NewBundle.KeepsRunPaths || d.rocm.IsRemade && hasLinks {
		return nil
	}
	if d.layout == LayoutFlat && !d.rocm.IsRemade {
		if err := d.rewriteRunPaths(); err != nil {
			return err
		}
	}
	return d.setRunPaths(demands.System)
}

// verify checks the draft.
func (d *draft) verify(ctx context.Context, demands check.Options) (*check.Result, error) {
	result, err := check.Run(ctx, d.subject(), demands)
	if err == nil && demands.NewBundle.KeepsRunPaths {
		result.Faults = append(result.Faults, d.unreachableOpenings()...)
	}
	return result, err
}
