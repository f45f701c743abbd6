package loader

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/object"
)

// An ELF import without a version does not say which library it is from, and a library of
// the user's system may have it. So an import that no member exports is reported only in
// two cases: its name shows whose it is, or no library outside the tree can have it.

// checkUnversioned checks a member's imports that have no version.
func (j *judge) checkUnversioned(name string) {
	own, outside := j.librariesOf(name)
	lacking := map[string][]string{} // by the library that should have them, which may be unknown
	for _, symbol := range j.unmetImports(name, own) {
		owner, wanted := ownerOf(symbol, own, outside), object.Symbol{Name: symbol}
		isCertain := owner != "" || j.mustBeInTree(symbol, name)
		if isCertain && !j.anyOffers(j.p.Members, wanted) && (j.p.isProgram || !j.hostOffers(wanted, own)) {
			lacking[owner] = append(lacking[owner], symbol)
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(lacking)) {
		j.addLacking(name, owner, lacking[owner])
	}
}

// librariesOf returns a member with all that it needs at any remove: the real paths of those
// in the tree, and the names of the others.
func (j *judge) librariesOf(name string) (own, outside []string) {
	own = []string{name}
	for i := 0; i < len(own); i++ {
		for _, need := range j.p.Needs[own[i]] {
			realPath, _ := j.Tree.Resolve(need.Path)
			if need.Path == "" {
				outside = append(outside, need.Name)
			} else if !slices.Contains(own, realPath) {
				own = append(own, realPath)
			}
		}
	}
	return own, outside
}

// unmetImports returns the imports of a member that its own libraries do not export.
func (j *judge) unmetImports(name string, own []string) []string {
	key := strings.Join(own, "\x00")
	if _, isKnown := j.unmet[key]; !isKnown {
		j.unmet[key] = slices.DeleteFunc(slices.Clone(j.symbolsOf(name).Unversioned), func(symbol string) bool { return j.anyOffers(own, object.Symbol{Name: symbol}) })
	}
	return j.unmet[key]
}

// hostOffers reports whether anything that may be loaded before a plug-in has a symbol.
// Another copy of one of the plug-in's own libraries does not count.
func (j *judge) hostOffers(symbol object.Symbol, own []string) bool {
	return slices.ContainsFunc(j.processes, func(host *Process) bool {
		return slices.ContainsFunc(host.Members, func(name string) bool {
			return j.symbolsOf(name).Offers(symbol) && !slices.ContainsFunc(own, func(library string) bool {
				return j.Behind(name).Soname != "" && j.Behind(library).Soname == j.Behind(name).Soname
			})
		})
	})
}

var (
	// firstWord is how a library's symbols start: libggml-base.so has ggml_init.
	firstWord = regexp.MustCompile(`^[a-z]{4,}`)

	// mangling comes before the first name in a symbol of C++.
	mangling = regexp.MustCompile(`^_Z[A-Z]*[0-9]+`)

	// glibcNames were in libraries of their own before glibc 2.34, and so have no
	// version in a binary that was linked without those. A leading _ is the system's too.
	glibcNames = regexp.MustCompile(`^(_[^Z]|dl|(pthread|sem|shm|mq|aio|lio|timer|clock|thrd|mtx|cnd|tss|res|ns|dn|gai)_|(open|fork)pty$|log(in|out|wtmp)|call_once$|getaddrinfo_a$)`)
)

// ownerOf returns the library that a symbol is named for, as rocblas_sgemm is for
// librocblas.so, or "". own and outside are from librariesOf.
func ownerOf(symbol string, own, outside []string) (owner string) {
	plain, longest := strings.ToLower(mangling.ReplaceAllString(symbol, "")), 0
	matchedBy := func(library string) int {
		word := firstWord.FindString(LibraryName(library))
		if !strings.HasPrefix(plain, word) {
			return 0
		}
		return len(word)
	}
	if glibcNames.MatchString(symbol) || slices.ContainsFunc(outside, func(library string) bool { return matchedBy(library) > 0 }) {
		return ""
	}
	for _, library := range own[1:] {
		if length := matchedBy(library); length > longest {
			owner, longest = library, length
		}
	}
	return owner
}

// mustBeInTree reports whether nothing outside the tree can have a symbol that a member imports.
// glibc and GCC give all of their symbols versions, so the import would have a version too if
// the member was linked with the library that has it.
func (j *judge) mustBeInTree(symbol, name string) bool {
	versioned := []string{
		"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libstdc++.so.6", "libgcc_s.so.1", "libgomp.so.1", "libatomic.so.1",
	}
	isProgram := name == j.p.Members[0] // whose linker has seen a library for each import
	for library, isOutside := range j.p.outside {
		isLinked := slices.Contains(j.Behind(name).Needed, library)
		if isOutside && !isDynamicLoader(library) && (isLinked && !slices.Contains(versioned, library) || !isLinked && !isProgram) {
			return false
		}
	}
	return j.p.isProgram && !glibcNames.MatchString(symbol)
}
