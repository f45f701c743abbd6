package check

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/rules"
	"github.com/rocm-prune/rocm-prune/internal/tensile"
	"github.com/rocm-prune/rocm-prune/internal/tree"
)

// checkKernels follows each target's rocBLAS and hipBLASLt indexes.
func (c *checker) checkKernels() {
	has := map[string]bool{}
	for _, name := range c.names {
		class := c.Rules.Classify(strings.TrimPrefix(name, c.Prefix))
		if class.Target != "" && (class.Store == "rocblas" || class.Store == "hipblaslt") {
			has[class.Target] = true
		}
	}
	c.result.Targets = append(c.result.Targets, c.chooseTargets(has)...)
	stores := c.checkStore("rocblas", tensile.RocBLAS, has) + c.checkStore("hipblaslt", tensile.HipBLASLt, has)
	for _, target := range c.result.Targets {
		if stores == 0 && !c.IsBundle && c.Selection != nil {
			c.fault(Finding{".", "has no kernels for " + target, "check the path and the targets"})
		}
	}
}

// chooseTargets returns those to check. Of a family, those that are there do.
func (c *checker) chooseTargets(has map[string]bool) (targets []string) {
	if c.Selection == nil || c.Selection.All {
		return rules.SortTargets(slices.Collect(maps.Keys(has)))
	}
	for _, request := range c.Selection.Requests {
		present := slices.DeleteFunc(slices.Clone(request.Members), func(t string) bool { return !has[t] })
		if len(present) == 0 {
			present = request.Members
		}
		targets = append(targets, present...)
	}
	return rules.SortTargets(targets)
}

// checkStore returns in how many places the tree has the store, or should have.
func (c *checker) checkStore(name string, follow func(*tree.Tree, string, string) []tensile.Gap, has map[string]bool) int {
	store := c.Rules.Stores[name]
	var bases []string
	for _, dir := range store.Dirs {
		if c.Tree.At(c.Prefix+dir) != nil {
			bases = append(bases, c.Prefix+dir+"/library")
		}
	}
	if library := c.findLibrary(store.Libraries); library != "" && len(bases) == 0 {
		bases = []string{path.Join(tree.Dir(library), name, "library")}
		if len(c.result.Targets) == 0 && store.Required {
			c.missing(Finding{Path: bases[0], Problem: "is missing, so " + path.Base(library) + " has no kernels"}, name, true)
		}
	}
	for _, base := range bases {
		for _, target := range c.result.Targets {
			if !slices.Contains(store.Unbuilt, target) {
				// A target that the tree never had is the user's to answer for.
				c.reportGaps(follow(c.Tree, base, target), target, has[target])
			}
		}
	}
	return len(bases)
}

func (c *checker) reportGaps(gaps []tensile.Gap, target string, canExcuse bool) {
	for _, gap := range gaps {
		f := Finding{Path: gap.Path, Problem: fmt.Sprintf("is missing, so %s has no kernels there", target)}
		switch {
		case gap.Damage != nil:
			f.Problem = fmt.Sprintf("is damaged: %v", fault.Bare(gap.Damage))
		case gap.NamedBy != "":
			f.Problem = fmt.Sprintf("is missing, and %s needs it", target)
		case c.lost[path.Base(gap.Path)+".zlib"] != "":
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
		if rules.IsOneOf(b.Path, names) && (strings.Contains(b.Path, ".so") || strings.EqualFold(path.Ext(b.Path), ".dll")) {
			return b.Path
		}
	}
	return ""
}

// checkPacks says which libraries lack their GPU code. That is a choice, unless a
// receipt shows that the packs were there.
func (c *checker) checkPacks() {
	packed := map[[2]string]bool{} // kind and target
	for _, name := range c.Tree.Children(c.Prefix + ".kpack") {
		packed[[2]string{rules.PackKind(name), c.Rules.Classify(".kpack/" + name).Target}] = true
	}
	if len(packed) == 0 && c.findLibrary([]string{"rocm_kpack"}) == "" {
		return // from before the libraries were split
	}
	for _, b := range c.result.Binaries {
		kinds := slices.DeleteFunc(slices.Collect(maps.Keys(c.Rules.Packs)), func(kind string) bool {
			return !rules.IsOneOf(b.Path, c.Rules.Packs[kind].Libraries)
		})
		lacking := slices.DeleteFunc(slices.Clone(c.result.Targets), func(target string) bool {
			return slices.ContainsFunc(kinds, func(kind string) bool { return packed[[2]string{kind, target}] })
		})
		if len(kinds) > 0 && len(lacking) > 0 {
			c.warn(Finding{b.Path, "lacks its .kpack for " + strings.Join(lacking, ", "), "install with --kpack keep"})
		}
	}
}
