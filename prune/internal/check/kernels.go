package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A tensileStore is the directory from which rocBLAS or hipBLASLt loads its kernels.
type tensileStore struct {
	name string // the store's name in the rules
	dir  string // may not exist
}

func (s tensileStore) gaps(t *tree.Tree, target string) []gap {
	if s.name == "rocblas" {
		return rocBLASGaps(t, s.dir, target)
	}
	return hipBLASLtGaps(t, s.dir, target)
}

// hasIndex reports whether the store has the Tensile index that lists a target's kernels. The driver
// does not tell whether a GPU is the -strict variant of its target, so the index of either counts.
func (s tensileStore) hasIndex(t *tree.Tree, target string) bool {
	return slices.ContainsFunc([]string{target, target + "-strict"}, func(target string) bool {
		return !slices.ContainsFunc(s.gaps(t, target), func(g gap) bool { return g.IsIndex })
	})
}

// FindsIndexByVariable reports whether a library finds a target's kernels if its variable, such as
// ROCBLAS_TENSILE_LIBPATH, names dir. store is "rocblas" or "hipblaslt". hipBLASLt then looks only in
// dir itself, and not in the target's subdirectory.
func FindsIndexByVariable(t *tree.Tree, store, dir, target string) bool {
	if store == "rocblas" {
		return tensileStore{store, dir}.hasIndex(t, target)
	}
	return slices.ContainsFunc([]string{target, target + "-strict"}, func(target string) bool {
		l := newLookup(t, dir, dir, target)
		indexes := append(l.indexNames("TensileLibrary_lazy_*.dat"), l.spell("TensileLibrary_lazy_*.yaml")...)
		return l.find(indexes...) != ""
	})
}

// Serves reports whether t, the tree that gave this result, has kernels for a GPU. If the tree's
// libraries load no kernels, it serves every GPU.
func (r *Result) Serves(t *tree.Tree, rs *rules.Rules, target string) bool {
	lacks := slices.ContainsFunc(r.stores, func(s tensileStore) bool {
		return rs.Stores[s.name].Required && !s.hasIndex(t, target)
	})
	return !lacks && (len(r.Targets) == 0 || slices.ContainsFunc(r.Targets, func(own string) bool { return rules.BaseTarget(own) == target }))
}

// findTensileStores returns the kernel directories to check. It skips the stores that a bundle
// left out on purpose, with a warning.
func (c *checker) findTensileStores() (stores []tensileStore) {
	leftOut := c.storesLeftOut()
	for _, name := range leftOut {
		c.warn(Finding{Problem: "the kernels of " + name + " were left out on purpose, so calls that need them fail"})
	}
	for _, name := range text.Without([]string{"rocblas", "hipblaslt"}, leftOut) {
		for _, dir := range c.storeDirs(name) {
			stores = append(stores, tensileStore{name, dir})
		}
	}
	return stores
}

func (c *checker) storesLeftOut() []string {
	return cmp.Or(c.Past.Bundle, new(receipt.Bundle)).WithoutStores
}

// storeDirs returns the directories in which a store's library looks for its kernels. If the tree
// lacks that library, it returns those of the store's usual directories that exist.
func (c *checker) storeDirs(name string) (dirs []string) {
	resolve := func(dir string) string {
		realDir, _ := c.Tree.Resolve(dir + "/library") // for a missing directory, Resolve gives the expected path
		return cmp.Or(realDir, dir+"/library")
	}
	for _, library := range c.findLibraries(c.Rules.Stores[name].Libraries) {
		dirs = append(dirs, resolve(path.Join(tree.Dir(library), name)))
	}
	if len(dirs) > 0 {
		return slices.Compact(dirs)
	}
	for _, dir := range append([]string{name}, c.Rules.Stores[name].Dirs...) {
		if _, node := c.Tree.Resolve(c.Prefix + dir); node != nil && node.IsDir {
			dirs = append(dirs, resolve(c.Prefix+dir))
		}
	}
	return slices.Compact(dirs)
}

func (c *checker) targetsOfStores(stores []tensileStore) (targets []string) {
	for _, store := range stores {
		for _, name := range c.Tree.Children(store.dir) {
			// A file that the receipt does not list is the user's own, and does not make its
			// target a target of the install.
			isStray := !c.IsBundle && c.Receipt != nil && c.Receipt.Find(store.dir+"/"+name) == nil
			if target := c.Rules.Classify("lib/rocblas/library/" + name).Target; target != "" && !isStray {
				targets = append(targets, rules.InstructionSet(name, target))
			}
		}
	}
	return rules.SortTargets(targets)
}

// checkKernels follows each target's rocBLAS and hipBLASLt indexes.
func (c *checker) checkKernels(stores []tensileStore, has []string) {
	for _, store := range stores {
		if c.Rules.Stores[store.name].Required && len(c.result.Targets) == 0 {
			c.reportNoKernels(store)
		}
		for _, target := range c.result.Targets {
			if !slices.Contains(c.Rules.Stores[store.name].Unbuilt, target) {
				for _, gap := range store.gaps(c.Tree, target) {
					c.about([]string{target}, func() { c.reportGap(store, gap, target, slices.Contains(has, target)) })
				}
			}
		}
	}
}

func (c *checker) reportNoKernels(store tensileStore) {
	f := Finding{Path: store.dir, Problem: "has no kernels for any target"}
	if c.Past.Options.HasNoTargets() {
		c.fault(Finding{f.Path, f.Problem + "; ROCm was installed with -t none", "install it with targets, or bundle with -t none too"})
		return
	}
	absent := []string{store.dir, tree.Dir(store.dir)}
	for name := range c.lost {
		if c.Rules.Classify("lib/rocblas/library/"+name).Target != "" {
			absent = append(absent, name)
		}
	}
	slices.Sort(absent[2:])
	c.missing(f, c.excuseForMissingKernel(), absent...)
}

// excuseForMissingKernel returns the excuse for a missing kernel file. checkReceipt has already reported
// the missing files that the receipt lists, so any other file was missing in AMD's tarball too.
func (c *checker) excuseForMissingKernel() excuse {
	if c.Receipt == nil {
		return noExcuse
	}
	return fromInput
}

func (c *checker) reportGap(store tensileStore, g gap, target string, treeHasTarget bool) {
	f, why := Finding{Path: g.Paths[0], Problem: fmt.Sprintf("is missing, and %s needs it", target)}, c.excuseForMissingKernel()
	switch {
	case g.Damage != nil:
		f.Problem = object.Trouble(g.Damage)
	case g.IsIndex:
		f.Problem = fmt.Sprintf("is missing, so %s has no kernels there", target)
	}
	// Without rocBLAS's index, the target does not work at all.
	if treeHasTarget && g.IsIndex && c.Rules.Stores[store.name].Required && why != noExcuse {
		f.Problem += "; " + string(why)
		f.Remedy, why = "leave that target out with -t, or use another release", noExcuse
	}
	if !treeHasTarget { // the user asked for a target that the tree lacks, so AMD is not to blame
		f.Remedy, why = "leave that target out, or add it: "+c.AddTargets(target), noExcuse
	}
	c.missing(f, why, g.Paths...)
}

// findLibraries returns the paths of the libraries that have one of the names.
func (c *checker) findLibraries(names []string) (paths []string) {
	for _, b := range c.result.Binaries {
		if loader.IsOneOf(b.Path, names) && loader.IsLibraryFile(b.Path) {
			paths = append(paths, b.Path)
		}
	}
	return paths
}
