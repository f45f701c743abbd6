package loader

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/object"
)

// An ELF import without a version does not name its library, so a library on the user's system may
// export it. An import that no member exports is therefore reported in only two cases: its name
// points to a library of the tree (see ownerOf), or no library outside the tree can export it (see
// mustBeInTree).

// checkUnversioned checks a member's imports that have no version.
func (j *judge) checkUnversioned(name string) {
	own, outside := j.librariesOf(name)
	lacking := map[string][]string{} // unresolved symbols, by the library that should export them, or "" if unknown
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

// librariesOf returns a member's direct and indirect dependencies. own holds the real paths of the
// member itself and of its libraries in the tree; outside holds the names of the other libraries.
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

// hostOffers reports whether any object that may be loaded before a plug-in exports a symbol. It
// skips objects that have the soname of one of the plug-in's own libraries.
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
	// firstWord matches the start of a library's name, which its symbols usually share:
	// libggml-base.so exports ggml_init.
	firstWord = regexp.MustCompile(`^[a-z]{4,}`)

	// mangling matches the prefix before the first name in a mangled C++ symbol.
	mangling = regexp.MustCompile(`^_Z[A-Z]*[0-9]+`)

	// glibcNames matches the symbols that were in separate libraries, such as libpthread, before
	// glibc 2.34. A binary that was linked without those libraries imports them without a version.
	// It also matches names with a leading _, which are reserved for the system, except mangled
	// C++ names.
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

// mustBeInTree reports whether an unversioned import of the member name can only come from the
// tree. glibc and GCC give all of their symbols versions, so if the member was linked with one of
// their libraries and the symbol came from there, the import would have a version too.
func (j *judge) mustBeInTree(symbol, name string) bool {
	versioned := []string{
		"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libstdc++.so.6", "libgcc_s.so.1", "libgomp.so.1", "libatomic.so.1",
	}
	isProgram := name == j.p.Members[0] // linking a program, unlike a library, requires a definition for each import
	for library, isOutside := range j.p.outside {
		isLinked := slices.Contains(j.Behind(name).Needed, library)
		if isOutside && !isDynamicLoader(library) && (isLinked && !slices.Contains(versioned, library) || !isLinked && !isProgram) {
			return false
		}
	}
	return j.p.isProgram && !glibcNames.MatchString(symbol)
}
