package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A gpuProgram is a binary of the user's that has GPU code.
type gpuProgram struct {
	path string
	code object.GPUCode // nil if it cannot be read
}

// readGPUCode records the GPU targets of each binary in the result, and returns the user's own
// binaries that have GPU code.
func (c *checker) readGPUCode() (programs []gpuProgram) {
	for i, b := range c.result.Binaries {
		code, err := c.loader.Behind(b.Path).ReadGPUCode()
		isUnknown := errors.Is(err, object.ErrUnknownGPUCode)
		if err != nil && !isUnknown {
			c.damaged(b.Path, err)
		}
		c.result.Binaries[i].GPUTargets = CodeTargets(code)
		if !c.isAMDs(b.Path) && (isUnknown || CodeTargets(code) != nil) {
			programs = append(programs, gpuProgram{b.Path, code})
		}
	}
	return programs
}

// CodeTargets returns all targets that some source file has code for, sorted.
func CodeTargets(code object.GPUCode) []string { return rules.SortTargets(slices.Concat(code...)) }

// runsOn returns the GPUs that can run code built for codeTarget. A generic target, such as
// gfx11-generic, gives several.
func runsOn(rs *rules.Rules, codeTarget string) []string {
	if members := rs.Families[codeTarget]; members != nil {
		return members
	}
	return []string{codeTarget}
}

func (c *checker) targetsOfCode(programs []gpuProgram) (targets []string) {
	for _, p := range programs {
		for _, codeTarget := range text.Without(CodeTargets(p.code), []string{object.AnyGPU}) {
			targets = append(targets, runsOn(c.Rules, codeTarget)...)
		}
	}
	return rules.SortTargets(targets)
}

// CodeGaps compares a binary's GPU code with the wanted targets. lacking holds the targets for
// which no source file was compiled, and partly the targets for which only some were. It skips a
// target for which AMD never builds this library.
func CodeGaps(rs *rules.Rules, binary string, code object.GPUCode, targets []string) (lacking, partly []string) {
	for _, target := range targets {
		without := slices.DeleteFunc(slices.Clone(code), func(own []string) bool {
			return slices.ContainsFunc(own, func(t string) bool { return t == object.AnyGPU || slices.Contains(runsOn(rs, t), target) })
		})
		switch {
		case len(without) == 0, slices.Contains(rs.Stores[loader.LibraryName(binary)].Unbuilt, target):
		case len(without) == len(code):
			lacking = append(lacking, target)
		default:
			partly = append(partly, target)
		}
	}
	return lacking, partly
}

// checkGPUCode compares the targets of a program's GPU code with the targets that the user asked
// for, and with the targets that the tree has kernels for.
func (c *checker) checkGPUCode(p gpuProgram, kernels []string) {
	if p.code == nil {
		c.warn(Finding{Path: p.path, Problem: "has GPU code in an unknown form, so its targets are not checked"})
	}
	if c.explained[p.path] {
		return
	}
	wanted := rules.SortTargets(slices.Concat(kernels, c.result.Targets))
	lacking, partly := CodeGaps(c.Rules, p.path, p.code, wanted)
	unnamed := slices.DeleteFunc(slices.Clone(lacking), c.isNamed)
	const remedy = "build it for those GPUs too, or leave them out with -t"
	has := strings.Join(CodeTargets(p.code), ", ")
	if named := text.Without(lacking, unnamed); len(named) > 0 {
		c.explained[p.path] = true
		c.fault(Finding{p.path, "has no GPU code for " + strings.Join(named, ", ") + ", only for " + has, remedy})
	}
	if len(unnamed) > 0 {
		c.warn(Finding{p.path, "has no GPU code for " + strings.Join(unnamed, ", "), remedy})
	}
	if len(partly) > 0 {
		c.warn(Finding{p.path, "has GPU code for " + strings.Join(partly, ", ") + " from only some of its source files", "build all of them for the same targets"})
	}
	unserved := slices.DeleteFunc(CodeTargets(p.code), func(codeTarget string) bool {
		return codeTarget == object.AnyGPU || slices.ContainsFunc(runsOn(c.Rules, codeTarget), func(t string) bool { return slices.Contains(wanted, t) })
	})
	if len(kernels) > 0 && len(unserved) > 0 {
		c.warn(Finding{p.path, "also has GPU code for " + strings.Join(unserved, ", ") + ", but no kernels go with that code", "to serve those GPUs, install ROCm for them too; otherwise leave them out of the build"})
	}
}

// checkCodeHasKernels reports each binary of the user's that has code for none of the GPUs that ROCm has
// kernels for. A plug-in is spared if another binary serves such a GPU, as the program may choose that.
func (c *checker) checkCodeHasKernels(programs []gpuProgram, kernels []string) {
	unserved := slices.DeleteFunc(slices.Clone(programs), func(p gpuProgram) bool {
		lacking, _ := CodeGaps(c.Rules, p.path, p.code, kernels)
		return len(lacking) < len(kernels)
	})
	for _, p := range unserved {
		isLinked := c.someProcess(p.path, (*loader.Process).IsProgram)
		usesKernels := c.IsBundle || c.someProcess(p.path, loadsRocBLAS)
		if len(kernels) == 0 || !c.isUsers(p.path) || !usesKernels || !isLinked && len(unserved) < len(programs) {
			continue
		}
		c.explained[p.path] = true
		c.fault(Finding{
			Path: p.path,
			Problem: fmt.Sprintf("runs on no GPU: ROCm has kernels for %s, and its own code is only for %s",
				strings.Join(kernels, ", "), strings.Join(CodeTargets(p.code), ", ")),
			Remedy: "build it for ROCm's targets, or give ROCm the program's: " +
				c.AddTargets(c.targetsOfCode([]gpuProgram{p})...),
		})
	}
}

func loadsRocBLAS(p *loader.Process) bool {
	return slices.ContainsFunc(p.Members, func(name string) bool { return loader.LibraryName(name) == "rocblas" })
}

// codeGapsOf returns the targets for which a binary has no GPU code, although it has some for others.
func (c *checker) codeGapsOf(b Binary, targets []string) (lacking []string) {
	if b.GPUTargets != nil {
		lacking, _ = CodeGaps(c.Rules, b.Path, object.GPUCode{b.GPUTargets}, targets)
	}
	return lacking
}

// isLinkedByUser reports whether a binary of the user's names a library itself, and so calls it.
func (c *checker) isLinkedByUser(library string) bool {
	return slices.ContainsFunc(c.result.Binaries, func(b Binary) bool {
		return slices.ContainsFunc(b.Needs, func(need loader.Need) bool {
			realPath, _ := c.Tree.Resolve(need.Path)
			return realPath == library && c.isUsers(b.Path)
		})
	})
}

// checkCodeOfROCm reports each needed library of ROCm that has no code for one of the targets. AMD
// builds some libraries for fewer targets on purpose, and its other libraries then avoid them. So this
// is a fault only if the user's own code calls the library, and asked for that target or has no other.
func (c *checker) checkCodeOfROCm(targets []string) {
	for _, b := range c.result.Binaries {
		lacking := c.codeGapsOf(b, targets)
		if lacking == nil || !c.isAMDs(b.Path) {
			continue
		}
		f := Finding{
			b.Path, "has no GPU code for " + strings.Join(lacking, ", ") + ", so the calls that need it fail",
			"use a ROCm that was built for those GPUs",
		}
		isLoaded := c.IsBundle && c.excuseFor(b.Path) == noExcuse || c.isLoadedByUser(b.Path)
		switch isLinked := c.isLinkedByUser(b.Path); {
		case isLinked && (c.namesTargets() || len(lacking) == len(targets)):
			c.explained[b.Path] = true
			c.fault(f)
		case isLinked, isLoaded && c.namesTargets():
			c.warn(f)
		}
	}
}

// checkSomeGPUServesEachProcess finds a program whose parts each have code for one of the targets, but
// never for the same.
func (c *checker) checkSomeGPUServesEachProcess(targets []string) {
	gaps := map[string][]string{}
	for _, b := range c.result.Binaries {
		lacking := c.codeGapsOf(b, targets)
		if lacking != nil && !c.explained[b.Path] && (c.isUsers(b.Path) || c.isLinkedByUser(b.Path)) {
			gaps[b.Path] = lacking
		}
	}
	for _, p := range c.processes {
		served, parts := targets, []string{}
		for _, member := range p.Members {
			if gaps[member] != nil {
				served, parts = text.Without(served, gaps[member]), append(parts, member)
			}
		}
		if len(served) == 0 && len(parts) > 1 {
			problem := fmt.Sprintf("runs on no GPU: none of %s has code in all of %s",
				strings.Join(targets, ", "), text.List(parts, 5))
			c.fault(Finding{p.Members[0], problem, "build all of them for the same targets"})
		}
	}
}
