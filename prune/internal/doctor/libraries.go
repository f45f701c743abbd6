package doctor

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

func (e *exam) isForWindows() bool {
	return e.program.members != nil && e.loader.Behind(e.program.path).Windows
}

// libraries maps the name of each library that the program needs to its path, or to "" if any
// binary fails to find that library.
func (e *exam) libraries() map[string]string {
	libraries := map[string]string{}
	for _, p := range e.program.processes {
		for _, name := range p.Members {
			for _, need := range p.Needs[name] {
				if _, isListed := libraries[need.Name]; !e.isForWindows() && (!isListed || need.Path == "") {
					libraries[need.Name] = strings.TrimSuffix(tree.OnDisk(need.Path), "/")
				}
			}
		}
	}
	return libraries
}

func (e *exam) libraryFindings() []Finding {
	if e.program.members == nil {
		return []Finding{e.program.whyNot}
	}
	if e.isForWindows() {
		return []Finding{found(Unknown, "where Windows finds a DLL is not followed; System32 comes before PATH").
			remedy(`put ROCm's DLLs beside the program with "rocm-prune bundle --layout flat"`)}
	}
	all := "none is missing"
	if count := len(e.libraries()); count > 1 {
		all = "all " + text.Count(count, "library") + " are found"
	}
	for _, plugIn := range e.program.processes[1:] {
		all += ", also for " + path.Base(plugIn.Members[0])
	}
	return append(orElse(append(e.problemFindings(), e.openingFindings()...), found(OK, "%s", all)), e.originFindings()...)
}

// problemFindings turns the loader's problems into findings. All libraries that one binary misses,
// and that have the same remedy, share a finding. For each other kind of problem it shows only the
// first and a count, since the rest usually have the same cause.
func (e *exam) problemFindings() (findings []Finding) {
	type group struct {
		kind         loader.Kind
		isMaybe      bool
		path, remedy string
	}
	var order []group
	details, isTold := map[group][]string{}, map[string]bool{}
	for _, problem := range e.loader.Judge(e.program.processes) {
		g, detail := group{problem.Kind, problem.IsMaybe, "", problem.Remedy()}, tree.OnDisk(problem.Path)+" "+problem.Text
		if problem.Kind == loader.NotFound {
			g.path, g.remedy, detail = tree.OnDisk(problem.Path), e.remedyFor(problem.Library), problem.Library
		}
		if !isTold[detail] {
			order, details[g], isTold[detail] = append(order, g), append(details[g], detail), true
		}
	}
	for _, g := range order { // orElse drops the repeats
		f := Finding{State: Broken, Text: details[g][0], Remedy: g.remedy}
		if g.isMaybe {
			f.State = Warning
		}
		if g.kind == loader.NotFound {
			f.Text = g.path + " does not find " + text.List(details[g], 3)
		} else if len(details[g]) > 1 {
			f.Text += " (" + text.Count(len(details[g]), "such fault") + " in all)"
		}
		findings = append(findings, f)
	}
	return findings
}

// openingFindings reports the ROCm libraries that a binary may open at run time and would not
// find.
func (e *exam) openingFindings() (findings []Finding) {
	for _, o := range e.program.unopened {
		file := path.Base(o.library)
		f := found(Broken, "%s may open %s at run time, and would not find it", tree.OnDisk(o.opener), file).remedy("%s", e.remedyFor(file))
		isInstalled := e.installs[0].fileNamed(func(base string) bool { return base == file }) != ""
		switch isROCm := loader.ComponentOf(e.rules, o.opener) != ""; {
		case isROCm && !isInstalled: // either ROCm works without the library, or the install's check reports it
			continue
		case file != o.library:
			f = found(Unknown, "%s may open %s at run time, by a path that cannot be followed", tree.OnDisk(o.opener), file)
		case isROCm, !isInstalled && e.loadedInstall().library != "":
			f.State = Warning
		}
		findings = append(findings, f)
	}
	return findings
}

func (e *exam) remedyFor(library string) string {
	search := func(dir string) string {
		return "export LD_LIBRARY_PATH=" + text.ShellWord(dir) + `"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`
	}
	rocm, component, programDir := e.installs[0], loader.ComponentOf(e.rules, library), tree.Dir(e.program.path)
	same := rocm.fileNamed(func(base string) bool { return base == library })
	otherVersion := rocm.fileNamed(func(base string) bool {
		return strings.Contains(base, ".so.") && loader.LibraryName(base) == loader.LibraryName(library)
	})
	switch {
	case e.program.processes[0].IsSecure:
		return "it has capabilities or a setuid bit, so the loader ignores LD_LIBRARY_PATH and $ORIGIN; take those away, or list the directory in /etc/ld.so.conf.d and run ldconfig"
	case same != "" && rocm.isServedByEnv(same):
		return rocm.envLine()
	case same != "":
		return search(filepath.Dir(same))
	case e.loader.Behind(path.Join(programDir, library)) != nil:
		return search(tree.OnDisk(programDir))
	case component == "":
		return "install the system's package that has it, or add its directory to LD_LIBRARY_PATH"
	case rocm.result != nil && slices.ContainsFunc(rocm.subject.Past.Dropped,
		func(name receipt.Name) bool { return path.Base(string(name)) == library }):
		return rocm.subject.Undrop()
	case rocm.result != nil && rocm.subject.Receipt.Find(rocm.subject.Prefix+"lib/"+library) != nil:
		return "the install has lost it: " + rocm.subject.Change()
	case otherVersion != "":
		return "it was built for another major version of ROCm than the install's; install that one, or get a build for this one"
	case rocm.result == nil:
		return envLineForAnyInstall
	case rocm.subject.Install != "" && rocm.subject.Past.Options.Only == nil:
		return "the install lacks it too; install a release of ROCm that has it"
	}
	return rocm.subject.AddComponent(component)
}

// originFindings warns if the program loads no ROCm, mixes several ROCm trees, or loads a
// different ROCm than the install that doctor examines.
func (e *exam) originFindings() []Finding {
	var loaded []string // one library of each ROCm
	for _, in := range e.installs {
		loaded = append(loaded, in.library)
	}
	// AMD's Python wheels are one ROCm in several directories side by side.
	loaded = slices.CompactFunc(loaded, func(a, b string) bool {
		return strings.Split(a, "/_rocm_sdk_")[0] == strings.Split(b, "/_rocm_sdk_")[0]
	})
	const remedy = "take the other out of LD_LIBRARY_PATH and the program's run path"
	switch loaded = text.Without(loaded, []string{""}); {
	case len(loaded) > 1:
		return []Finding{found(Warning, "it mixes two ROCms: %s", list(loaded)).remedy("keep one: %s", remedy)}
	case len(loaded) == 1 && e.installs[0].library == "":
		return []Finding{found(Warning, "it loads %s, which is not from the install", loaded[0]).
			remedy("if that is meant, leave out --rocm; if not, %s, and run: %s", remedy, e.installs[0].envLine())}
	case len(loaded)+len(e.program.unopened) == 0 && !slices.ContainsFunc(e.program.processes, func(p *loader.Process) bool { return p.NeedsROCm(e.rules) }):
		return []Finding{found(Warning, "neither it nor a library beside it needs ROCm, so it may be a build for the CPU").
			remedy("get a build for ROCm or HIP; if it opens a backend from elsewhere, name that file as PROGRAM")}
	}
	return nil
}
