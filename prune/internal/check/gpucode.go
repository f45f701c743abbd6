package check

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/object"
)

// A gpuProgram is a binary of the user's that has GPU code.
type gpuProgram struct {
	path    string
	code    object.GPUCode
	targets []string
}

// readGPUCode notes the targets of each binary, and returns those that are not AMD's.
// Some of AMD's libraries are built for fewer targets on purpose.
func (c *checker) readGPUCode() (programs []gpuProgram) {
	for i, b := range c.result.Binaries {
		code, err := c.loader.Behind(b.Path).ReadGPUCode()
		if errors.Is(err, object.ErrUnknownGPUCode) {
			c.warn(Finding{Path: b.Path, Problem: "has GPU code in an unknown form, so its targets are not checked"})
		} else if err != nil {
			c.damaged(b.Path, err)
		}
		targets := targetSet{}
		for _, target := range slices.Concat(code...) {
			targets[target] = true
		}
		c.result.Binaries[i].Targets = targets.sorted()
		if len(targets) > 0 && !c.isAMDs(b.Path) {
			programs = append(programs, gpuProgram{b.Path, code, targets.sorted()})
		}
	}
	return programs
}

// runsOn returns the GPUs that code for a target runs on: for a generic one, several.
func (c *checker) runsOn(codeTarget string) []string {
	if members := c.Rules.Families[codeTarget]; members != nil {
		return members
	}
	return []string{codeTarget}
}

func (c *checker) targetsOfCode(programs []gpuProgram) targetSet {
	targets := targetSet{}
	for _, p := range programs {
		for _, codeTarget := range p.targets {
			for _, target := range c.runsOn(codeTarget) {
				targets[target] = true
			}
		}
	}
	delete(targets, object.AnyGPU)
	return targets
}

// coverage returns how many of a program's source files have code for a GPU.
func (c *checker) coverage(p gpuProgram, target string) (count int) {
	for _, bundle := range p.code {
		if slices.ContainsFunc(bundle, func(t string) bool { return t == object.AnyGPU || slices.Contains(c.runsOn(t), target) }) {
			count++
		}
	}
	return count
}

// checkGPUCode compares a program's targets with the named ones, and with the kernels'.
func (c *checker) checkGPUCode(p gpuProgram, kernels targetSet) {
	wanted := maps.Clone(kernels)
	for _, target := range c.result.Targets {
		wanted[target] = true
	}
	var named, unnamed, partly []string
	for _, target := range wanted.sorted() {
		count := c.coverage(p, target)
		switch {
		case count == 0 && c.isNamed(target):
			named = append(named, target)
		case count == 0:
			unnamed = append(unnamed, target)
		case count < len(p.code):
			partly = append(partly, target)
		}
	}
	const remedy = "build it for those GPUs too, or leave them out with -t"
	if len(named) > 0 {
		c.fault(Finding{p.path, "has no GPU code for " + strings.Join(named, ", ") + ", only for " + strings.Join(p.targets, ", "), remedy})
	}
	if len(unnamed) > 0 {
		c.warn(Finding{p.path, "has no GPU code for " + strings.Join(unnamed, ", "), remedy})
	}
	if len(partly) > 0 {
		c.warn(Finding{p.path, "has GPU code for " + strings.Join(partly, ", ") + " from only some of its source files", "build all of them for the same targets"})
	}
	unserved := slices.DeleteFunc(slices.Clone(p.targets), func(codeTarget string) bool {
		return codeTarget == object.AnyGPU || slices.ContainsFunc(c.runsOn(codeTarget), func(t string) bool { return wanted[t] })
	})
	if len(kernels) > 0 && len(unserved) > 0 {
		c.warn(Finding{p.path, "also has GPU code for " + strings.Join(unserved, ", ") + ", but no kernels go with that code", "to serve those GPUs, install ROCm for them too; otherwise leave them out of the build"})
	}
}
