package doctor

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// mostNames keeps a line readable.
const mostNames = 3

// libraries returns where each library is found, or "" if some object does not find it.
func (p *program) libraries() map[string]string {
	libraries := map[string]string{}
	if p.isForWindows() {
		return libraries
	}
	for _, name := range slices.Sorted(maps.Keys(p.needs)) {
		for _, need := range p.needs[name] {
			_, isListed := libraries[need.Name]
			if need.Path == "" {
				libraries[need.Name] = ""
			} else if !isListed {
				libraries[need.Name] = loader.OnDisk(need.Path)
			}
		}
	}
	return libraries
}

func (p *program) libraryFindings(rocm *rocmTree) []Finding {
	if p.needs == nil {
		return []Finding{p.whyNot}
	}
	if p.isForWindows() {
		return []Finding{found(Unknown, "where Windows finds a DLL is not followed; System32 comes before PATH").
			remedy(`put ROCm's DLLs beside the program with "rocm-prune bundle --layout flat"`)}
	}
	findings := append(p.missingLibraries(rocm), p.mismatches()...)
	if len(findings) == 0 {
		all := "all " + text.Count(len(p.libraries()), "library") + " are found"
		if len(p.libraries()) < 2 {
			all = "none is missing"
		}
		for _, backend := range p.backends {
			all += ", also for " + path.Base(backend)
		}
		findings = append(findings, found(OK, "%s", all))
	}
	return append(findings, p.originFindings(rocm)...)
}

// missingLibraries returns a finding for all that one object lacks for one reason.
func (p *program) missingLibraries(rocm *rocmTree) (findings []Finding) {
	told := map[string]bool{}
	// The program first: what it lacks, its libraries often lack too.
	for _, name := range slices.Concat([]string{p.path}, p.backends, slices.Sorted(maps.Keys(p.needs))) {
		byRemedy := map[string][]string{}
		for _, need := range p.needs[name] {
			if need.Path == "" && !told[need.Name] {
				told[need.Name] = true
				remedy := p.remedyFor(need.Name, rocm)
				byRemedy[remedy] = append(byRemedy[remedy], need.Name)
			}
		}
		for _, remedy := range slices.Sorted(maps.Keys(byRemedy)) {
			findings = append(findings, found(Broken, "%s does not find %s", loader.OnDisk(name), text.List(byRemedy[remedy], mostNames)).remedy("%s", remedy))
		}
	}
	return findings
}

func (p *program) remedyFor(library string, rocm *rocmTree) string {
	search := func(dir string) string {
		return "export LD_LIBRARY_PATH=" + text.ShellWord(dir) + `"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`
	}
	component := componentOf(p.rules, library)
	same := rocm.filesNamed(func(base string) bool { return base == library })
	otherVersions := rocm.filesNamed(func(base string) bool {
		return strings.Contains(base, ".so.") && loader.LibraryName(base) == loader.LibraryName(library)
	})
	beside := p.host.See(loader.OnDisk(path.Join(tree.Dir(p.path), library)))
	switch {
	case len(same) > 0 && !rocm.subject.IsBundle:
		return rocm.envLine()
	case len(same) > 0:
		return search(filepath.Dir(same[0]))
	case p.host.Behind(beside) != nil:
		return search(loader.OnDisk(tree.Dir(p.path)))
	case component == "":
		return "install the system's package that has it, or add its directory to LD_LIBRARY_PATH"
	case len(otherVersions) > 0:
		return "it was built for another major version of ROCm than the install's; install that one, or get a build for this one"
	case rocm.result == nil:
		return envLineForAnyInstall
	case rocm.canUpgrade() && rocm.subject.Past.Options.Only == nil:
		return "the install lacks it too; install a release of ROCm that has it, without --drop"
	}
	return rocm.subject.AddComponent(component)
}

func (in *rocmTree) envLine() string {
	return `eval "$(rocm-prune env ` + text.ShellWord(in.dir) + `)"`
}

// mismatches returns a finding for the first binary that was built against another
// release of a library. The others mostly follow from the same cause.
func (p *program) mismatches() []Finding {
	all := check.NewProgram(p.host, p.rules, p.needs).Mismatches()
	if len(all) == 0 {
		return nil
	}
	f := found(Broken, "%s", all[0]).remedy("give it the libraries that it was built against, or get a build for these")
	if strings.Contains(all[0].Problem, "version GLIBC") || strings.Contains(all[0].Problem, "version CXXABI") {
		f = f.remedy("it was built on a newer system than yours; get a build for an older one, or run it in a container")
	}
	if len(all) > 1 {
		f.Text += " (" + text.Count(len(all), "such fault") + " in all)"
	}
	return []Finding{f}
}

// originFindings warns of a program that gets no ROCm, two, or another than the install.
func (p *program) originFindings(rocm *rocmTree) []Finding {
	if !p.usesROCm(p.needs) {
		return []Finding{found(Warning, "neither it nor a library beside it needs ROCm, so it may be a build for the CPU").
			remedy("get a build for ROCm or HIP; if it opens a backend from elsewhere, name that file as PROGRAM")}
	}
	byDir := p.rocmDirs()
	var inside, outside []string // one library of each directory
	var outerDirs []string
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		isBelowAnother := slices.ContainsFunc(outerDirs, func(outer string) bool { return strings.HasPrefix(dir, outer+"/") })
		if rocm.holds(byDir[dir]) {
			inside = append(inside[:0], loader.OnDisk(byDir[dir]))
		} else if !isBelowAnother {
			outside, outerDirs = append(outside, loader.OnDisk(byDir[dir])), append(outerDirs, dir)
		}
	}
	const remedy = "take the other out of LD_LIBRARY_PATH and the program's run path"
	switch {
	case len(inside)+len(outside) > 1:
		return []Finding{found(Warning, "it mixes two ROCms: %s", list(append(inside, outside...))).remedy("keep one: %s", remedy)}
	case len(outside) == 1 && rocm.result != nil:
		return []Finding{found(Warning, "it loads %s, which is not from the install", outside[0]).
			remedy("if that is meant, name that ROCm with --rocm; if not, %s, and run: %s", remedy, rocm.envLine())}
	}
	return nil
}
