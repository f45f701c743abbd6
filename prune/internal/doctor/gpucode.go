package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A gpuBinary is a member of the program's processes that has GPU code.
type gpuBinary struct {
	path string
	code object.GPUCode // nil if it cannot be read
	has  string         // its targets, for a message

	isROCm   bool
	isCalled bool // it is the user's, or a binary of the user's is linked to it
}

func (e *exam) readGPUCode() (binaries []gpuBinary) {
	for _, name := range e.program.members {
		code, err := e.loader.Behind(name).ReadGPUCode()
		b := gpuBinary{path: name, code: code, has: list(check.CodeTargets(code))}
		b.isROCm = loader.ComponentOf(e.rules, name) != ""
		if b.has == "" && (err == nil || b.isROCm) {
			continue
		}
		for _, own := range code {
			for i := range own { // the driver does not tell whether a GPU is the -strict variant of its target
				own[i] = rules.BaseTarget(own[i])
			}
		}
		if err != nil {
			b.code = nil
		}
		b.isCalled = !b.isROCm || e.isLinkedByUser(name)
		binaries = append(binaries, b)
	}
	return binaries
}

func (e *exam) isLinkedByUser(library string) bool {
	isLibrary := func(need loader.Need) bool { return e.loader.Behind(need.Path) == e.loader.Behind(library) }
	for _, p := range e.program.processes {
		for member, needs := range p.Needs {
			if slices.ContainsFunc(needs, isLibrary) && loader.ComponentOf(e.rules, member) == "" {
				return true
			}
		}
	}
	return false
}

func (e *exam) codeFindings() (findings []Finding) {
	if e.program.members == nil {
		return []Finding{found(Unknown, "there is no program to read")}
	}
	rebuild := "get a build for your GPU, or build it with -DGPU_TARGETS='" + strings.Join(e.targets, ";") + "'"
	const otherROCm = "use a ROCm that was built for your GPU"
	for _, b := range e.gpuBinaries {
		file := tree.OnDisk(b.path)
		lacking, partly := check.CodeGaps(e.rules, b.path, b.code, e.targets)
		switch {
		case lacking != nil && !b.isCalled: // ROCm's other libraries may know to avoid it
			f := found(Warning, "%s has no code for %s, so the calls that need it fail", file, list(lacking))
			findings = append(findings, f.remedy(otherROCm))
		case lacking != nil:
			f := found(Broken, "%s has no code for %s, only for %s", file, list(lacking), b.has).remedy("%s", rebuild)
			if b.isROCm {
				f.Remedy = otherROCm
			}
			findings = append(findings, e.withOverride(f, lacking, e.hasCode).forTargets(lacking))
		case b.isROCm:
		case b.code == nil:
			findings = append(findings, found(Unknown, "the GPU code of %s cannot be read", file))
		case len(e.targets) == 0:
			findings = append(findings, found(Unknown, "%s has code for %s, but no GPU is known", file, b.has))
		case partly != nil:
			f := found(Warning, "%s has code for %s from only some of its source files", file, list(partly))
			findings = append(findings, f.remedy("%s", rebuild))
		default:
			findings = append(findings, found(OK, "%s has code for %s", file, list(e.targets)))
		}
	}
	return orElse(findings, found(OK, "it has none of its own, so none can be for another GPU"))
}

// hasCode reports whether the program, and each library that it calls, could run on a target.
func (e *exam) hasCode(target string) bool {
	return !slices.ContainsFunc(e.gpuBinaries, func(b gpuBinary) bool {
		lacking, _ := check.CodeGaps(e.rules, b.path, b.code, []string{target})
		return b.isCalled && lacking != nil
	})
}

// withOverride adds to a finding's remedy the value of HSA_OVERRIDE_GFX_VERSION, if there is one, with
// which a GPU among lacking would pass the step. passes tells whether a target does. Of several such
// targets, it prefers one that both the program and the install serve.
func (e *exam) withOverride(f Finding, lacking []string, passes func(target string) bool) Finding {
	in := e.loadedInstall()
	for _, d := range e.gpus {
		standIns := slices.DeleteFunc(gpu.StandIns(d.Target), func(target string) bool { return !passes(target) })
		if !slices.Contains(lacking, d.Target) || len(standIns) == 0 || e.machine.Driver == gpu.Windows {
			continue
		}
		best := slices.IndexFunc(standIns, func(t string) bool { return e.hasCode(t) && e.serves(in, t) })
		target := standIns[max(0, best)]
		if !e.hasCode(target) && e.hasCode(d.Target) { // the override would break the program's own code
			continue
		}
		setting := e.machine.OverrideTo(d, target)
		override := fmt.Sprintf("make %s pass for %s with export %s=%s", d.Target, target, setting.Name, setting.Value)
		if !e.serves(in, target) {
			override += ", and give ROCm that target"
		}
		f.Remedy = override + ", or: " + f.Remedy
		break
	}
	return f
}
