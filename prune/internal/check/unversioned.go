package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
)

// An ELF import without a version does not say which library it is from, and we cannot
// read the user's system. So one that nothing in the tree exports is reported only
// in two cases: its name shows whose it is, or no library outside can have it.

// checkUnversioned checks the imports without a version of each member of a process.
func (s symbolCheck) checkUnversioned(p process, isProgram bool) {
	for _, name := range p.members {
		lacking := map[string][]string{} // by the library that should have them, which may be unknown
		own, unmet := s.unmetImports(name)
		for _, symbol := range unmet {
			owner := s.ownerOf(symbol, own)
			isCertain := owner != "" || isProgram && s.mustBeInTree(symbol, name, p)
			if isCertain && !s.anyOffers(p.members, symbol) && (isProgram || !s.hostOffers(symbol, own)) {
				lacking[owner] = append(lacking[owner], symbol)
			}
		}
		for _, owner := range append(own.members[1:len(own.members):len(own.members)], "") {
			if symbols := lacking[owner]; symbols != nil {
				s.reportUnversioned(name, owner, symbols)
			}
		}
	}
}

func (s symbolCheck) reportUnversioned(name, owner string, symbols []string) {
	problem := fmt.Sprintf("needs %s, which none of its libraries exports", text.List(symbols, 3))
	if owner != "" {
		problem = fmt.Sprintf("needs %s, which %s does not export", text.List(symbols, 3), owner)
	}
	s.mismatch(name, owner, problem)
}

// An unmet is the imports of a binary that its own libraries do not export.
type unmet struct {
	own     process
	symbols []string
}

func (s symbolCheck) unmetImports(name string) (own process, symbols []string) {
	if known, ok := s.unmet[name]; ok {
		return known.own, known.symbols
	}
	own = s.processOf(name)
	for _, symbol := range s.symbolsOf(name).Unversioned {
		if !s.anyOffers(own.members, symbol) {
			symbols = append(symbols, symbol)
		}
	}
	s.unmet[name] = unmet{own, symbols}
	return own, symbols
}

func (s symbolCheck) anyOffers(binaries []string, symbol string) bool {
	return slices.ContainsFunc(binaries, func(name string) bool { return s.symbolsOf(name).Offers(object.Symbol{Name: symbol}) })
}

// hostOffers reports whether anything that may be loaded before a plug-in has a symbol.
// Another copy of one of the plug-in's own libraries does not count.
func (s symbolCheck) hostOffers(symbol string, own process) bool {
	return slices.ContainsFunc(s.result.Binaries, func(b Binary) bool {
		o := s.loader.Behind(b.Path)
		isCopy := o.Soname != "" && slices.ContainsFunc(own.members, func(name string) bool { return s.loader.Behind(name).Soname == o.Soname })
		return !isCopy && s.anyOffers([]string{b.Path}, symbol)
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

// ownerOf returns the library of a binary that a symbol is named for, as rocblas_sgemm
// is for librocblas.so, or "".
func (s symbolCheck) ownerOf(symbol string, own process) (owner string) {
	plain, longest := strings.ToLower(mangling.ReplaceAllString(symbol, "")), 0
	matchedBy := func(library string) int {
		word := firstWord.FindString(loader.LibraryName(library))
		if !strings.HasPrefix(plain, word) {
			return 0
		}
		return len(word)
	}
	if glibcNames.MatchString(symbol) || slices.ContainsFunc(own.outsideNames(), func(library string) bool { return matchedBy(library) > 0 }) {
		return ""
	}
	for _, library := range own.members[1:] {
		if length := matchedBy(library); length > longest {
			owner, longest = library, length
		}
	}
	return owner
}

// mustBeInTree reports whether no outside library of a program's process can have a
// symbol. glibc and GCC give all of theirs versions, so the import would have one too if
// the binary at name was linked with them.
func (s symbolCheck) mustBeInTree(symbol, name string, p process) bool {
	versioned := []string{
		"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libstdc++.so.6", "libgcc_s.so.1", "libgomp.so.1", "libatomic.so.1",
	}
	isProgram := name == p.members[0] // whose linker has seen a library for each import
	for _, library := range p.systemLibraries() {
		isLinked := slices.Contains(s.loader.Behind(name).Needed, library)
		if isLinked && !slices.Contains(versioned, library) || !isLinked && !isProgram {
			return false
		}
	}
	return !glibcNames.MatchString(symbol)
}
