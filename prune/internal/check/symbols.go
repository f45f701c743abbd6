package check

import (
	"fmt"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
)

// symbolCheck reads the symbols of each object at most once.
type symbolCheck struct {
	*checker
	read  map[string]*object.Symbols // by real path
	unmet map[string]unmet
}

// checkSymbols finds binaries that were built against another release of a library.
func (c *checker) checkSymbols() {
	s := symbolCheck{c, map[string]*object.Symbols{}, map[string]unmet{}}
	for _, b := range c.result.Binaries {
		for _, need := range b.Needs {
			if need.Path != "" && s.checkVersions(b.Path, need) {
				s.checkImports(b, need)
			}
		}
	}
	programs, plugIns := c.findProcesses()
	for _, p := range programs {
		s.checkUnversioned(p, true)
	}
	for _, p := range plugIns {
		s.checkUnversioned(p, false)
	}
}

// checkVersions reports whether there are imports from the library left to check.
func (s symbolCheck) checkVersions(name string, need loader.Need) bool {
	o, library := s.loader.Behind(name), s.loader.Behind(need.Path)
	var lacking []string
	isVersioned := false
	for _, v := range o.NeededVersions {
		isVersioned = isVersioned || v.Library == need.Name
		if v.Library == need.Name && !slices.Contains(library.Versions, v.Version) {
			lacking = append(lacking, v.Version)
		}
	}
	problem := fmt.Sprintf("needs the symbol version %s, which %s lacks", text.List(lacking, 3), need.Path)
	switch {
	case len(lacking) == 0:
	case len(library.Versions) == 0 && library.KnowsVersions: // the loader only complains
		s.warn(Finding{name, problem + "; it has no versions at all", s.rebuildRemedy(name)})
	default:
		s.mismatch(name, need.Path, problem)
		return false
	}
	return isVersioned || o.Windows
}

func (s symbolCheck) checkImports(b Binary, need loader.Need) {
	var lacking []string
	for _, symbol := range s.symbolsOf(b.Path).Imports {
		if symbol.Library == need.Name && !s.symbolsOf(need.Path).Offers(symbol) && !s.hasMoved(b, symbol) {
			lacking = append(lacking, symbol.Name)
		}
	}
	if len(lacking) > 0 {
		s.mismatch(b.Path, need.Path, fmt.Sprintf("needs %s, which %s does not export", text.List(lacking, 3), need.Path))
	}
}

// hasMoved reports whether an ELF symbol is now in another library that the binary
// loads directly or at one remove, where the loader takes it too.
func (s symbolCheck) hasMoved(b Binary, symbol object.Symbol) bool {
	offers := func(need loader.Need) bool { return need.Path != "" && s.symbolsOf(need.Path).Offers(symbol) }
	return symbol.Version != "" && slices.ContainsFunc(b.Needs, func(need loader.Need) bool {
		realPath, _ := s.Tree.Resolve(need.Path)
		return offers(need) || slices.ContainsFunc(s.result.needsOf(realPath), offers)
	})
}

func (s symbolCheck) mismatch(name, library, problem string) {
	realPath, _ := s.Tree.Resolve(library)
	if !s.explained[realPath] {
		s.flaw(Finding{name, problem, s.rebuildRemedy(name)}, s.excuseFor(name))
	}
}

func (s symbolCheck) rebuildRemedy(name string) string {
	if s.isAMDs(name) {
		return "take all of ROCm's libraries from one release"
	}
	return "ship it with the libraries that it was built against, or build it against these"
}

func (s symbolCheck) symbolsOf(name string) *object.Symbols {
	name, _ = s.Tree.Resolve(name)
	if s.read[name] == nil {
		symbols, err := s.loader.Behind(name).ReadSymbols()
		if err != nil {
			s.damaged(name, err)
			symbols = new(object.Symbols)
		}
		s.read[name] = symbols
	}
	return s.read[name]
}
