package doctor

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
)

// variableFindings examines the environment variables that affect ROCm. It also sets e.gpus and
// e.targets, which the later steps use. If a variable is wrong, those are the GPUs that a program
// would get after the remedy.
func (e *exam) variableFindings(m gpu.Machine) []Finding {
	findings := wslFindings(m)
	if len(m.Devices) == 0 {
		findings = append(findings, e.packVariableFindings()...)
		return orElse(findings, found(Unknown, "no GPU is known that they could hide"))
	}
	devices, setting := m.Visible()
	lacksKernels := func(d gpu.Device) bool {
		target, _ := e.overrideFindings(m, d)
		return !e.serves(e.loadedInstall(), target)
	}
	if len(devices) == 0 {
		findings = append(findings, found(Broken, "%s hides every GPU; they are numbered from 0", quoted(setting)).unset(setting))
		devices = gpu.Numbered(m.Devices)
	} else if served := slices.DeleteFunc(gpu.Numbered(m.Devices), lacksKernels); len(served) > 0 && len(slices.DeleteFunc(slices.Clone(devices), lacksKernels)) == 0 {
		findings = append(findings, found(Broken, "%s leaves only %s, which the install has no kernels for", quoted(setting), list(gpu.Targets(devices))).
			remedy("without any other *_VISIBLE_DEVICES, set %s=%d", setting.Name, served[0].Number))
		devices = served[:1]
	} else if setting.Name != "" {
		findings = append(findings, found(OK, "%s leaves %s", quoted(setting), list(gpu.Targets(devices))))
	}
	for _, d := range devices {
		var more []Finding
		d.Target, more = e.overrideFindings(m, d)
		e.gpus, findings = append(e.gpus, d), append(findings, more...)
	}
	e.targets = gpu.Targets(e.gpus)
	findings = slices.Concat(findings, e.storeFindings(), e.packVariableFindings())
	return orElse(findings, found(OK, "none hides a GPU or its kernels, or makes it pass for another"))
}

// overrideFindings examines HSA_OVERRIDE_GFX_VERSION for one GPU, and returns the target that the
// later steps should assume for the GPU.
//
// ROCm's runtime changed in April 2026, during 7.13. Older runtimes find no GPU if the override is
// empty; newer runtimes refuse an override to another GPU generation.
func (e *exam) overrideFindings(m gpu.Machine, d gpu.Device) (target string, _ []Finding) {
	in := e.loadedInstall()
	isOld, isNew := in.version != nil && slices.Compare(in.version, check.Version{7, 13}) < 0, slices.Compare(in.version, check.Version{7, 14}) >= 0
	if empty, isEmpty := m.EmptyOverride(d); isEmpty && !isNew {
		f := found(brokenIf(isOld), "%s is set but empty, so a ROCm from before April 2026 finds no GPU", empty.Name)
		return d.Target, []Finding{f.unset(empty)}
	}
	setting, target, isSet := m.Override(d)
	switch {
	case !isSet || target == d.Target:
		return d.Target, nil
	case target == "":
		return d.Target, []Finding{found(Broken, "%s names no GPU; it must have the form 11.0.0", quoted(setting)).unset(setting)}
	case !e.serves(in, target) && e.serves(in, d.Target):
		return d.Target, []Finding{found(Broken, "%s asks for %s, which the install lacks; it has your real %s", quoted(setting), target, d.Target).unset(setting)}
	case !e.serves(in, target):
		return target, []Finding{found(Broken, "%s asks for %s, which the install lacks", quoted(setting), target).remedy("%s", e.addTargets(in, []string{target}))}
	case generation(target) != generation(d.Target):
		f := found(brokenIf(isNew), "%s makes %s pass for %s, whose code is for another generation; "+
			"ROCm refuses that since April 2026", quoted(setting), d.Target, target)
		return target, []Finding{f.unset(setting)}
	}
	return target, []Finding{found(OK, "%s makes %s pass for %s", quoted(setting), d.Target, target)}
}

func brokenIf(isCertain bool) State {
	if isCertain {
		return Broken
	}
	return Warning
}

// storeVariable looks up the variable, such as ROCBLAS_TENSILE_LIBPATH, that points a library at
// another directory of kernels. hasKernels tells whether that directory has kernels for target.
func (e *exam) storeVariable(library, target string) (s gpu.Setting, isSet, hasKernels bool) {
	s, isSet = gpu.Lookup(strings.ToUpper(library) + "_TENSILE_LIBPATH")
	return s, isSet, isSet && e.findsKernels(library, s.Value, target)
}

// findsKernels reports whether a library would find a target's kernels if its variable named dir.
func (e *exam) findsKernels(library, dir, target string) bool {
	return check.FindsIndexByVariable(e.loader.Tree, library, e.loader.Tree.RealPath(dir), target)
}

// isInReplacedStore reports whether a path of an install is among kernels that their library ignores,
// because a variable points it elsewhere.
func (e *exam) isInReplacedStore(name string) bool {
	return slices.ContainsFunc([]string{"rocblas", "hipblaslt"}, func(library string) bool {
		_, isSet, _ := e.storeVariable(library, "")
		return isSet && strings.Contains(name, library+"/library")
	})
}

func (e *exam) storeFindings() (findings []Finding) {
	for _, library := range []string{"rocblas", "hipblaslt"} {
		if !slices.ContainsFunc(e.mayLoad(), func(name string) bool { return loader.LibraryName(name) == library }) {
			continue
		}
		for _, target := range e.targetsWithCode(library) {
			setting, isSet, hasKernels := e.storeVariable(library, target)
			if !isSet || hasKernels {
				continue
			}
			f := found(Broken, "%s sends %s to a directory without kernels for %s", quoted(setting), library, target)
			f = f.unset(setting).forTargets([]string{target})
			if own := filepath.Join(setting.Value, target); e.findsKernels(library, own, target) {
				f.Remedy += ", or name the target's own directory: " + own
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// mayLoad returns the binaries that the program loads. If there is no program, it returns the install's.
func (e *exam) mayLoad() (names []string) {
	if in := e.installs[0]; e.program.members == nil && in.result != nil {
		for _, b := range in.result.Binaries {
			names = append(names, e.realPath(in, b.Path))
		}
		return names
	}
	return e.program.members
}

// realPath returns the real path on this machine of a path of an install.
func (e *exam) realPath(in *rocmTree, name string) string {
	return e.loader.Tree.RealPath(filepath.Join(in.dir, name))
}

// generation returns a target without its last two digits, which are the minor version and the step.
func generation(target string) string { return target[:len(target)-2] }

func wslFindings(m gpu.Machine) []Finding {
	const variable = "HSA_ENABLE_DXG_DETECTION"
	switch value := strings.TrimSpace(os.Getenv(variable)); {
	case m.Driver != gpu.WSL || value == "1":
		return nil
	case value == "0":
		return []Finding{found(Broken, "%s=0 keeps ROCm from WSL's GPU", variable).remedy("export %s=1", variable)}
	}
	return []Finding{found(Warning, "%s is not 1, and some releases of ROCm need that under WSL", variable).remedy("export %s=1", variable)}
}

func quoted(s gpu.Setting) string { return s.Name + "=" + text.ShellWord(s.Value) }

// unset gives a finding the remedy that removes a variable.
func (f Finding) unset(s gpu.Setting) Finding {
	if runtime.GOOS == "windows" {
		return f.remedy("in PowerShell: Remove-Item Env:%s", s.Name)
	}
	return f.remedy("unset %s", s.Name)
}
