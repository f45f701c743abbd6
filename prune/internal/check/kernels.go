package check

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// checkKernels follows each target's rocBLAS and hipBLASLt indexes.
func (c *checker) checkKernels() {
	rocBLAS, hipBLASLt := c.findStore("rocblas"), c.findStore("hipblaslt")
	has := map[string]bool{}
	for _, base := range slices.Concat(rocBLAS, hipBLASLt) {
		for _, name := range c.Tree.Children(base) {
			// What a user's own file has kept alive is no target of the install.
			if target := c.Rules.Classify("lib/rocblas/library/" + name).Target; target != "" && (c.Receipt == nil || c.Receipt.Find(base+"/"+name) != nil) {
				has[target] = true
			}
		}
	}
	c.result.Targets = append(c.result.Targets, c.chooseTargets(has)...)
	switch {
	case len(rocBLAS) > 0 && len(c.result.Targets) == 0:
		c.missing(Finding{Path: rocBLAS[0], Problem: "has no kernels for any target"}, "rocblas", true)
	case len(rocBLAS)+len(hipBLASLt) == 0 && c.IsBundle:
		c.result.Targets = []string{} // its libraries need no kernels from a store
	case len(rocBLAS)+len(hipBLASLt) == 0 && len(c.result.Targets) > 0:
		c.fault(Finding{"", "there are no kernels for " + strings.Join(c.result.Targets, ", "), "check the path and the targets"})
	}
	for _, target := range c.result.Targets {
		// A target that the tree never had is the user's to answer for.
		for _, base := range rocBLAS {
			c.reportGaps(rocBLASGaps(c.Tree, base, target), target, has[target])
		}
		for _, base := range hipBLASLt {
			if !slices.Contains(c.Rules.Stores["hipblaslt"].Unbuilt, target) {
				c.reportGaps(hipBLASLtGaps(c.Tree, base, target), target, has[target])
			}
		}
	}
}

// findStore returns where the tree has a store's files, or else where its library
// would look for them.
func (c *checker) findStore(name string) (bases []string) {
	store := c.Rules.Stores[name]
	for _, dir := range store.Dirs {
		if node := c.Tree.At(c.Prefix + dir); node != nil {
			base, _ := c.Tree.Resolve(c.Prefix + dir + "/library")
			bases = append(bases, base)
		}
	}
	if library := c.findLibrary(store.Libraries); library != "" && len(bases) == 0 {
		return []string{path.Join(tree.Dir(library), name, "library")}
	}
	return bases
}

// chooseTargets returns those to check. Of a family, those that are there do.
func (c *checker) chooseTargets(has map[string]bool) (targets []string) {
	if c.Selection == nil || c.Selection.All {
		return rules.SortTargets(slices.Collect(maps.Keys(has)))
	}
	servesMachine := slices.ContainsFunc(c.Selection.Requests, func(r rules.Request) bool { return r.Detected && has[r.Name] })
	for _, request := range c.Selection.Requests {
		present := slices.DeleteFunc(slices.Clone(request.Members), func(t string) bool { return !has[t] })
		if len(present) == 0 && (!request.Detected || !servesMachine) {
			present = request.Members
		}
		targets = append(targets, present...)
	}
	return rules.SortTargets(targets)
}

func (c *checker) reportGaps(gaps []gap, target string, canExcuse bool) {
	for _, gap := range gaps {
		f := Finding{Path: gap.Path, Problem: fmt.Sprintf("is missing, so %s has no kernels there", target)}
		switch {
		case gap.Damage != nil:
			f.Problem = fmt.Sprintf("is damaged: %v", fault.Bare(gap.Damage))
		case gap.NamedBy != "":
			f.Problem = fmt.Sprintf("is missing, and %s needs it", target)
		case c.lost[path.Base(gap.Path)+".zlib"] != loss{}:
			f.Path += ".zlib"
		case !canExcuse:
			f.Remedy = "install ROCm with -t " + target + ", or leave that target out"
		}
		c.missing(f, f.Path, canExcuse)
	}
}

// findLibrary returns the path of one of the named libraries, or "".
func (c *checker) findLibrary(names []string) string {
	for _, b := range c.result.Binaries {
		if loader.IsOneOf(b.Path, names) && (strings.Contains(b.Path, ".so") || strings.EqualFold(path.Ext(b.Path), ".dll")) {
			return b.Path
		}
	}
	return ""
}
