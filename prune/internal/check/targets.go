package check

import (
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/rules"
)

// checkTargets finds out which GPUs the tree is for, and checks each one's kernels,
// packs and code.
func (c *checker) checkTargets() {
	programs := c.readGPUCode()
	stores := c.findTensileStores()
	packs := c.findPacks()
	c.result.stores, c.result.SplitLibraries = stores, c.findSplitLibraries(packs)
	if c.Selection.IsNone() || c.Selection == nil && !c.IsBundle && c.Past.Options.HasNoTargets() {
		return
	}
	kernels := c.targetsOfStores(stores)
	if len(stores) == 0 {
		kernels = targetsOfPacks(packs)
	}
	has := kernels
	if len(stores)+len(kernels) == 0 {
		has = c.targetsOfCode(programs)
	}
	chosen := c.chooseTargets(has)
	switch {
	case len(stores)+len(has) > 0:
		c.result.Targets = append(c.result.Targets, chosen...)
	case len(chosen) > 0 && !c.IsBundle && c.Past.Options.Only == nil:
		c.fault(Finding{"", "there are no kernels for " + strings.Join(chosen, ", "), "check the path and the targets"})
	}
	if c.namesTargets() && len(chosen) > 0 {
		if c.IsBundle && len(programs) == 0 && !slices.ContainsFunc(c.processes, c.usesROCm) {
			c.fault(Finding{"", "nothing in it is for " + strings.Join(chosen, ", ") + ": it has no library of ROCm and no GPU code", "build it for the GPU, and name its backend as APP too; for a build for the CPU, leave out -t"})
		}
	}
	c.checkKernels(stores, kernels)
	c.checkPacks(packs, chosen)
	if c.SkipsGPUCode {
		return
	}
	if !c.namesTargets() { // otherwise each of the named targets is required
		c.checkCodeHasKernels(programs, kernels)
	}
	for _, p := range programs {
		c.checkGPUCode(p, kernels)
	}
	c.checkCodeOfROCm(chosen)
	c.checkSomeGPUServesEachProcess(chosen)
}

// isNamed reports whether target is one of the checked targets and the user asked for it
// explicitly.
func (c *checker) isNamed(target string) bool {
	return c.namesTargets() && slices.Contains(c.result.Targets, target)
}

func (c *checker) namesTargets() bool { return c.Selection != nil && !c.Selection.All }

// chooseTargets returns the targets to check, given the sorted targets that the tree has. A family
// needs only those of its members.
func (c *checker) chooseTargets(has []string) (targets []string) {
	if !c.namesTargets() {
		return has
	}
	servesMachine := slices.ContainsFunc(c.Selection.Requests, func(r rules.Request) bool {
		return r.Detected && slices.ContainsFunc(has, r.Accepts)
	})
	for _, request := range c.Selection.Requests {
		present := slices.DeleteFunc(slices.Clone(has), func(target string) bool { return !request.Accepts(target) })
		if len(present) == 0 && (!request.Detected || !servesMachine) {
			present = request.InstructionSets()
		}
		targets = append(targets, present...)
	}
	return rules.SortTargets(targets)
}

// usesROCm reports whether a process needs a library of ROCm, or is one.
func (c *checker) usesROCm(p *loader.Process) bool {
	return p.NeedsROCm(c.Rules) || loader.ComponentOf(c.Rules, p.Members[0]) != ""
}
