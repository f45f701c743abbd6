package bundle

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Remake checks the unpacked bundle in dir and writes it again, with a fresh list. It is
// the last step of a job that tests or signs a bundle, and needs no ROCm tree.
//
// A file that was changed or added is accepted, and named in the Report's Differences. A missing
// file is a fault, and so is changed GPU code. With Targets, the kernels and packs of all other
// targets are left out. Apps, ROCm, Only, Kpack, Keep, Drop, Layout and KeepRunPaths must not be set.
func Remake(ctx context.Context, dir string, opts Options) (Report, error) {
	b := newBundler(opts)
	return b.run(ctx, func(demands *check.Options) (*draft, error) { return b.regather(ctx, dir, demands) })
}

// regather makes a draft of an unpacked bundle.
func (b *bundler) regather(ctx context.Context, dir string, demands *check.Options) (*draft, error) {
	hasLists := len(b.Apps)+len(b.Only)+len(b.Keep)+len(b.Drop) > 0
	if hasLists || b.ROCm != "" || b.Kpack != "" || b.Layout != "" || b.KeepRunPaths {
		return nil, fault.Usage("Remake takes the bundle as it is").
			WithHint("leave out Apps, ROCm, Only, Kpack, Keep, Drop, Layout and KeepRunPaths")
	}
	if err := b.checkNotInput("DIR", dir); err != nil {
		return nil, err
	}
	old, err := b.openBundle(dir, demands.Rules)
	if err != nil {
		return nil, err
	}
	u := newUnpacked(old, b.OutputFile+b.Directory)
	if name := u.listedInOutput(); name != "" {
		return nil, fault.Usage("the output would take the place of the bundle's own %s", name).WithHint("write it outside %s", dir)
	}
	b.report.Differences, err = u.compare(ctx)
	if err != nil {
		return nil, err
	}
	demands.System = text.SortedSet(slices.Concat(demands.System, old.Past.Options.System))

	policy := rules.Policy{Selection: demands.Selection, Kpack: rules.KpackKeep, Keep: old.Past.Options.Keep}
	filter, err := demands.Rules.NewFilter(policy)
	if err != nil {
		return nil, err
	}
	// Early lists record no layout, and those bundles all had this one.
	facts := cmp.Or(old.Past.Bundle, &receipt.Bundle{Layout: string(LayoutBin)})
	d := newDraft(Layout(facts.Layout), demands.Rules, filter, b.warn)
	d.place = func(name string) string { return name }
	d.rocm = newSource(&check.Subject{Tree: u.asListed, Past: old.Past, IsRemade: true}, demands.Rules)
	d.provenance = provenanceOf(old, b.ToolVersion)
	d.choices, d.dropped, d.withoutStores = old.Past.Options, old.Past.Dropped, facts.WithoutStores
	d.takeUnpacked(u, facts)
	demands.NewBundle = &check.NewBundle{Kpack: rules.Kpack(old.Past.Options.Kpack)}
	if err := d.refuseChangedKernels(b.report.Differences); err != nil {
		return nil, err
	}
	if err := d.refuseLostBinaries(b.report.Differences, u, facts); err != nil {
		return nil, err
	}
	d.revealPacks(b.report.Differences)
	return d, nil
}

// openBundle reads the unpacked bundle in dir. If the bundle lies in a subdirectory, openBundle
// reads it from there, and makes that subdirectory the output's Prefix unless a Prefix is given.
func (b *bundler) openBundle(dir string, rs *rules.Rules) (*check.Subject, error) {
	old, err := check.Open(dir, rs)
	if err != nil {
		return nil, err
	}
	if !old.IsBundle {
		return nil, fault.Usage("%s is not an unpacked bundle: it lacks %s", dir, receipt.BundlePath).
			WithHint(`name the bundle's own directory; to slim any other asset, use "rocm-prune DIR -t TARGET --kpack keep"`)
	}
	if old.Prefix == "" {
		return old, nil
	}
	b.Prefix = cmp.Or(b.Prefix, old.Prefix)
	return check.Open(filepath.Join(dir, old.Prefix), rs)
}

// takeUnpacked adds the unpacked bundle's files to the draft, except the files of unselected
// targets.
func (d *draft) takeUnpacked(u *unpacked, facts *receipt.Bundle) {
	lists := func(names []receipt.Name, name string) bool {
		_, found := slices.BinarySearch(names, receipt.Name(name))
		return found
	}
	for _, name := range d.rocm.names {
		node := d.rocm.Tree.At(name)
		if d.leavesOut(name) {
			continue
		}
		d.tree.Add(name, node)
		if node.IsDir {
			continue
		}
		// If a symlink has become a copy, look the copy up under the path of the symlink's target.
		listed, wasThere := u.listed.Resolve(name)
		from := &origin{reason: "in the bundle already", isOptional: lists(facts.Optional, listed), wasPatched: node.IsFile() && lists(facts.Patched, listed)}
		// The list does not say whether a symlink to a directory is ROCm's or the user's, but
		// ROCm's have the names of its top-level entries.
		isUsersLink := wasThere != nil && wasThere.IsDir && !slices.Contains(d.closure.rules.Top, name)
		if wasThere != nil && !isUsersLink && !lists(facts.Apps, listed) {
			from.source = name
		}
		from.isKept = slices.ContainsFunc(d.pathsInROCm(name), func(source string) bool {
			return d.closure.filter.Judge(source).Reason == rules.ReasonKeep
		})
		d.files[name] = from
	}
	d.lost = &receipt.Receipt{Files: slices.DeleteFunc(u.lost, func(f receipt.File) bool {
		return d.leavesOut(string(f.Path))
	})}
	d.noteOpenedNames()
}

// pathsInROCm returns the paths that a path of the bundle may have had in ROCm.
func (d *draft) pathsInROCm(name string) []string {
	if rest, isPack := strings.CutPrefix(name+"/", loader.VisiblePackDir+"/"); isPack {
		return []string{path.Join(loader.HiddenPackDir, rest)}
	}
	below := strings.TrimPrefix(name, d.layout.programDir()+"/")
	return []string{name, "lib/" + below, "bin/" + below}
}

// classOf returns the class that a path of the bundle had in ROCm.
func (d *draft) classOf(name string) (class rules.Class) {
	for _, source := range d.pathsInROCm(name) {
		class = cmp.Or(class, d.closure.rules.Classify(source))
	}
	return class
}

// leavesOut reports whether a path is omitted because its target is not selected. With -t none,
// whole kernel stores are omitted, and leavesOut records them in withoutStores.
func (d *draft) leavesOut(name string) bool {
	class, selection := d.classOf(name), d.closure.filter.Policy().Selection
	if !selection.IsNone() || !d.closure.hasKernels(class.Store) {
		return class.Target != "" && !d.closure.filter.Selects(class.Target)
	}
	if !slices.Contains(d.withoutStores, class.Store) {
		d.withoutStores = append(d.withoutStores, class.Store)
	}
	return true
}

// noteOpenedNames finds the names under which a zip must store the libraries.
func (d *draft) noteOpenedNames() {
	byName := tree.ByBaseName(d.tree.Names())
	for name, o := range d.binaries() {
		d.closure.include(name, o)
		mentions, _ := o.ReadMentions(func(file string) bool { return byName[strings.ToLower(file)] != nil }) // damage is for the check to report
		for _, file := range mentions {
			d.markOpened(byName[strings.ToLower(file)], name)
		}
	}
}

// refuseChangedKernels returns an error if a kernel file, an index or a pack has changed. Signing changes
// only programs and libraries, so that is damage.
func (d *draft) refuseChangedKernels(differences []Difference) error {
	for _, difference := range differences {
		name := difference.Path
		if difference.What == DifferenceChanged && d.tree.At(name) != nil && d.classOf(name).Store != "" && d.loader.Behind(name) == nil {
			return fault.Unfit("%s has changed, although it is GPU code or its index", name).
				WithHint("take it from the first bundle; or change it in the ROCm tree, and bundle again")
		}
	}
	return nil
}

// refuseLostBinaries returns an error if a program or library has been replaced by another kind of
// file, such as a Git LFS pointer. Unlike other changes, that cannot be the result of signing.
func (d *draft) refuseLostBinaries(differences []Difference, u *unpacked, facts *receipt.Bundle) error {
	for _, difference := range differences {
		name := difference.Path
		listed, _ := u.listed.Resolve(name)
		wasBinary := loader.IsLibraryFile(listed) ||
			slices.Contains(slices.Concat(facts.Apps, facts.Optional), receipt.Name(listed))
		isReplaced := difference.What == DifferenceChanged || difference.What == DifferenceCopy
		if o, damage := d.loader.Object(name); isReplaced && wasBinary && d.tree.At(name).IsFile() && o == nil && damage == nil {
			return fault.Unfit("%s was a program or library, and is none any more", name).
				WithHint("take it from the first bundle; if the bundle came through git, fetch its large files with git lfs pull")
		}
	}
	return nil
}
