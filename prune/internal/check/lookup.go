package check

import (
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A gap is a kernel file or index that rocBLAS or hipBLASLt would not find, or could not read.
type gap struct {
	Paths   []string // the file's expected path, then the alternatives that the library would accept
	IsIndex bool
	Damage  error // nil if the file is missing; otherwise why it cannot be read
}

// A lookup collects the gaps of one target in one directory.
type lookup struct {
	tree      *tree.Tree
	dir       string
	spellings []string            // the ways in which file names spell the target
	variants  map[string][]string // by extension: the suffixes, such as -xnack+, that each kernel file must exist with
	followed  map[string]bool     // the stems already checked; a stem is a file name without its extension
	gaps      []gap
}

func newLookup(t *tree.Tree, base, dir, target string) *lookup {
	l := &lookup{tree: t, dir: dir, spellings: []string{target}, variants: map[string][]string{}, followed: map[string]bool{}}
	if dir != base { // the files in gfx1250-strict/ or gfx1250v0/ may have either name
		l.spellings = slices.Compact([]string{rules.BaseTarget(target), path.Base(dir)})
	}
	realDir, _ := t.Resolve(dir)
	for _, name := range t.Children(realDir) {
		extension := path.Ext(name)
		for _, variant := range xnackVariants() {
			if stem, ok := strings.CutSuffix(name, target+variant+extension); ok {
				l.variants[extension] = append(l.variants[extension], variant)
				if l.find(stem+target+extension) != "" {
					l.variants[extension] = append(l.variants[extension], "")
				}
			}
		}
	}
	for extension, variants := range l.variants {
		l.variants[extension] = text.SortedSet(variants)
	}
	return l
}

// xnackVariants returns the endings of code for the two memory modes of Instinct GPUs.
func xnackVariants() []string { return []string{"-xnack-", "-xnack+"} }

// spell returns one file name for each spelling of the target, with that spelling in place of the
// pattern's *.
func (l *lookup) spell(pattern string) (names []string) {
	for _, target := range l.spellings {
		names = append(names, strings.Replace(pattern, "*", target, 1))
	}
	return slices.Compact(names)
}

// indexNames is spell for a file that may be compressed.
func (l *lookup) indexNames(pattern string) []string {
	return append(l.spell(pattern), l.spell(pattern+".zlib")...)
}

func (l *lookup) node(name string) *tree.Node {
	_, node := l.tree.Resolve(path.Join(l.dir, name))
	return node
}

// find returns the first of the names that is a file, or "".
func (l *lookup) find(names ...string) string {
	for _, name := range names {
		if l.node(name).IsFile() {
			return name
		}
	}
	return ""
}

func (l *lookup) paths(names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, path.Join(l.dir, name))
	}
	return paths
}

// require records a gap unless the first of the names that exists is a file with content. It
// returns that file's name, or "" after a gap.
func (l *lookup) require(names ...string) string {
	found := l.find(names...)
	switch {
	case found == "":
		l.gaps = append(l.gaps, gap{Paths: l.paths(names)})
	case l.node(found).Size == 0:
		l.gaps = append(l.gaps, gap{Paths: l.paths([]string{found}), Damage: errEmpty})
	default:
		return found
	}
	return ""
}

// readIndex returns the stems that an index names, and the index's own name.
func (l *lookup) readIndex(names []string, isMapping bool) (stems []string, found string) {
	found = l.find(names...)
	if found == "" {
		l.gaps = append(l.gaps, gap{Paths: l.paths(names), IsIndex: true})
		return nil, ""
	}
	stems, err := readStems(l.node(found).Disk, isMapping)
	if err != nil {
		l.gaps = append(l.gaps, gap{Paths: l.paths([]string{found}), Damage: err})
		return nil, ""
	}
	return text.SortedSet(stems), found
}

// follow checks that an index exists and that, for each stem in the index, a shard and its code
// exist. A shard is a smaller index, which lists the kernels for one kind of matrix product. ok is
// false if the index is missing or damaged.
func (l *lookup) follow(index []string, isMapping bool, requireCode func(stem, shard string)) (ok bool) {
	stems, found := l.readIndex(index, isMapping)
	for _, stem := range stems {
		if l.followed[stem] { // another index has named this stem already
			continue
		}
		l.followed[stem] = true
		shards := []string{stem + ".dat", stem + ".dat.zlib"}
		if path.Ext(found) == ".zlib" { // a compressed index probably has compressed shards
			slices.Reverse(shards)
		}
		if shard := l.require(shards...); strings.HasSuffix(stem, "_fallback") {
			l.requireCode(".hsaco", l.spell(stem+"_*")...)
		} else {
			requireCode(stem, shard)
		}
	}
	return found != ""
}

// requireRocBLASCode requires the code files that a shard refers to. Kernels written in assembly
// are in a .co file, and kernels compiled from source are in a .hsaco file.
func (l *lookup) requireRocBLASCode(stem, shard string) {
	const fromAssembly, fromSource = "\xacsourceKernel\xc2", "\xacsourceKernel\xc3" // in msgpack
	uses := []bool{l.hasCode(stem, ".co"), l.hasCode(stem, ".hsaco")}
	if shard != "" && uses[0] != uses[1] {
		has := l.search(shard, fromAssembly, fromSource)
		uses = []bool{uses[0] || has[0], uses[1] || has[1]}
	}
	if !uses[0] && !uses[1] {
		l.requireAnyCode(stem, shard)
	}
	for i, extension := range []string{".co", ".hsaco"} {
		if uses[i] {
			l.requireCode(extension, stem)
		}
	}
}

func (l *lookup) requireAnyCode(stem, _ string) {
	if l.hasCode(stem, ".hsaco") || strings.Contains(stem, "_fallback") && !l.hasCode(stem, ".co") {
		l.requireCode(".hsaco", stem)
		return
	}
	l.requireCode(".co", stem)
}

func codeNames(stem, extension string) []string {
	return []string{stem + extension, stem + "-xnack-" + extension, stem + "-xnack+" + extension, stem + "-strict" + extension}
}

func (l *lookup) hasCode(stem, extension string) bool {
	return l.find(codeNames(stem, extension)...) != ""
}

// requireCode records a gap unless a code file exists for one of the stems. If the target's code
// comes in xnack variants, every variant is required, unless one file serves them all.
func (l *lookup) requireCode(extension string, stems ...string) {
	stem := stems[max(0, slices.IndexFunc(stems, func(stem string) bool { return l.hasCode(stem, extension) }))]
	variants := l.variants[extension]
	if len(variants) == 0 || variants[0] != "" && l.find(stem+extension) != "" {
		l.require(codeNames(stem, extension)...)
		return
	}
	for _, variant := range variants {
		l.require(stem + variant + extension)
	}
}

// search reports which of the texts a file contains. It records a gap if the file cannot be read.
func (l *lookup) search(name string, texts ...string) []bool {
	has, err := searchIndex(l.node(name).Disk, texts)
	if err != nil {
		l.gaps = append(l.gaps, gap{Paths: l.paths([]string{name}), Damage: err})
	}
	return has
}
