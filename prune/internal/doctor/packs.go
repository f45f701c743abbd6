package doctor

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// The variables that list packs. The first replaces each library's own search, and the second adds to it.
const (
	packPathVariable   = "ROCM_KPACK_PATH"
	packPrefixVariable = "ROCM_KPACK_PATH_PREFIX"
)

// splitLibraries returns the loaded libraries that keep their GPU code in packs.
func (e *exam) splitLibraries() []string {
	return slices.DeleteFunc(slices.Clone(e.mayLoad()), func(name string) bool { return e.packSearches(name) == nil })
}

func (e *exam) packSearches(library string) []loader.PackSearch {
	o := e.loader.Behind(library)
	if o == nil {
		return nil
	}
	searches, _ := loader.PackSearches(o, library) // damage is for the install's check to report
	return searches
}

// targetsWithCode returns this machine's targets, without those for which AMD never builds a library.
func (e *exam) targetsWithCode(library string) []string {
	return text.Without(e.targets, e.rules.Stores[loader.LibraryName(library)].Unbuilt)
}

// isPackOf reports whether a file has the name of a library's pack for a GPU.
func (e *exam) isPackOf(file, library, target string) bool {
	name := filepath.Base(file)
	isTarget := func(own string) bool { return rules.BaseTarget(own) == target }
	return slices.ContainsFunc(e.packSearches(library), func(s loader.PackSearch) bool { return s.Takes(name) }) &&
		slices.ContainsFunc(check.PackTargets(e.rules, name), isTarget)
}

func (e *exam) packVariableFindings() (findings []Finding) {
	libraries := e.splitLibraries()
	if len(libraries) == 0 {
		return nil
	}
	if setting, isDisabled := gpu.PacksDisabled(); isDisabled {
		f := found(Broken, "%s keeps ROCm's libraries from their GPU code in .kpack files", quoted(setting))
		findings = append(findings, f.unset(setting))
	}
	setting, files := gpu.PackFiles(packPathVariable)
	hasUnknownName := func(file string) bool { return check.PackTargets(e.rules, filepath.Base(file)) == nil }
	replaces := quoted(setting) + " replaces the search for .kpack files"
	switch {
	case setting.Value == "":
		return findings
	case len(files) == 0:
		f := found(Broken, "%s, and leads to none: it takes files, but no directory and no @GFXARCH@", replaces)
		return append(findings, f.unset(setting))
	case slices.ContainsFunc(files, hasUnknownName):
		f := found(Unknown, "%s, and the names of its files do not tell what they hold", replaces)
		return append(findings, f.unset(setting))
	}
	for _, library := range libraries {
		lacking := slices.DeleteFunc(e.targetsWithCode(library), func(target string) bool {
			return slices.ContainsFunc(files, func(file string) bool { return e.isPackOf(file, library, target) })
		})
		// Without a program, it is unknown which of the install's other libraries are used.
		if len(lacking) > 0 && (e.program.members != nil || loader.LibraryName(library) == "rocblas") {
			f := found(Broken, "%s, and lacks that of %s for %s", replaces, path.Base(library), list(lacking))
			findings = append(findings, f.unset(setting).forTargets(lacking))
		}
	}
	return findings
}

// absentPackFindings reports the needed libraries of an install that have no pack for one of the GPUs.
func (e *exam) absentPackFindings(in *rocmTree) (findings []Finding) {
	if setting, _ := gpu.PackFiles(packPathVariable); setting.Value != "" { // the install's packs are then ignored
		return nil
	}
	_, added := gpu.PackFiles(packPrefixVariable)
	for _, l := range in.result.SplitLibraries {
		library := e.realPath(in, l.Path)
		if !l.IsNeeded && !slices.Contains(e.program.members, library) {
			continue
		}
		lacking := slices.DeleteFunc(e.targetsWithCode(library), func(target string) bool {
			isAdded := slices.ContainsFunc(added, func(file string) bool { return e.isPackOf(file, library, target) })
			return l.HasPack(target) || isAdded || !e.serves(in, target) // the last has a finding of its own
		})
		f := found(brokenIf(!l.IsGuess), "%s lacks its .kpack", tree.OnDisk(library)).remedy("%s", l.Remedy)
		switch {
		case len(lacking) > 0:
			f.Text += " for " + list(lacking) + ", so most of its calls fail"
			findings = append(findings, f.forTargets(lacking))
		case len(e.targets) == 0 && !slices.ContainsFunc(in.result.Targets, l.HasPack):
			f.Text += " files, so most of its calls fail"
			findings = append(findings, f)
		}
	}
	return findings
}
