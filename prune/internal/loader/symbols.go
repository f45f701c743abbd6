package loader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
)

// checkSymbols reports the symbols and symbol versions that a member needs and that its libraries
// lack. The usual cause is a build against other releases of those libraries.
func (j *judge) checkSymbols(name string) {
	for _, need := range j.p.Needs[name] {
		pair := [2]string{name, need.Path}
		if need.Path != "" && !j.compared[pair] && j.checkVersions(name, need) {
			j.checkImports(name, need)
		}
		j.compared[pair] = true
	}
}

// checkVersions reports the symbol versions that a member needs and that one library lacks. It
// returns true if the member's imports from that library should be checked next.
func (j *judge) checkVersions(name string, need Need) bool {
	o, library := j.Behind(name), j.Behind(need.Path)
	var lacking []string
	isVersioned := false
	for _, v := range o.NeededVersions {
		isVersioned = isVersioned || v.Library == need.Name
		if v.Library == need.Name && !slices.Contains(library.Versions, v.Version) {
			lacking = append(lacking, v.Version)
		}
	}
	problem := Problem{Kind: Mismatch, Path: name, Library: need.Path, Text: fmt.Sprintf("needs the symbol version %s, which %s lacks", text.List(lacking, 3), j.Show(need.Path))}
	switch {
	case len(lacking) == 0:
		return isVersioned || o.Windows
	case len(library.Versions) == 0 && library.KnowsVersions: // the loader only prints a warning
		problem.Text, problem.IsMaybe = problem.Text+"; it has no versions at all", true
	case strings.HasPrefix(lacking[0], "GLIBC") || strings.HasPrefix(lacking[0], "CXXABI"):
		problem.Kind = NewerSystem
	}
	j.add(problem)
	return problem.IsMaybe
}

func (j *judge) checkImports(name string, need Need) {
	var lacking []string
	library, _ := j.Tree.Resolve(need.Path)
	for _, symbol := range j.symbolsOf(name).Imports {
		// glibc binds a symbol to any member that exports it, as long as the named library defines
		// the symbol's version.
		if symbol.Library == need.Name && !j.symbolsOf(library).Offers(symbol) && (symbol.Version == "" || !j.anyOffers(j.p.Members, symbol)) {
			lacking = append(lacking, symbol.Name)
		}
	}
	j.addLacking(name, need.Path, lacking)
}

// addLacking reports imports of a member that cannot be resolved. library is the library that
// should export them, or "" if that is unknown.
func (j *judge) addLacking(name, library string, symbols []string) {
	which := "none of its libraries exports"
	if library != "" {
		which = j.Show(library) + " does not export"
	}
	if len(symbols) > 0 {
		j.add(Problem{Kind: Mismatch, Path: name, Library: library, Text: "needs " + text.List(symbols, 3) + ", which " + which})
	}
}

func (j *judge) anyOffers(objects []string, symbol object.Symbol) bool {
	return slices.ContainsFunc(objects, func(name string) bool { return j.symbolsOf(name).Offers(symbol) })
}

// symbolsOf returns the symbols of the object at a real path.
func (j *judge) symbolsOf(name string) *object.Symbols {
	if j.symbols[name] == nil {
		symbols, err := j.Behind(name).ReadSymbols()
		if err != nil {
			j.add(Problem{Kind: Damaged, Path: name, Text: object.Trouble(err)})
			symbols = new(object.Symbols)
		}
		j.symbols[name] = symbols
	}
	return j.symbols[name]
}
