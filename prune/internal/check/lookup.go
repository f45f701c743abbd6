package check

import (
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A gap is a file that a library would not find, or could not read.
type gap struct {
	Paths   []string // where it is expected, and the other paths that would do
	IsIndex bool
	Damage  error // set if it is there
}

// A lookup collects the gaps of one target in one directory.
type lookup struct {
	tree      *tree.Tree
	dir       string
	spellings []string            // of the target in file names
	variants  map[string][]string // by extension: how the names of one kernel file end
	followed  map[string]bool     // stems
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
		slices.Sort(variants)
		l.variants[extension] = slices.Compact(variants)
	}
	return l
}

// xnackVariants returns the endings of code for the two memory modes of Instinct GPUs.
func xnackVariants() []string { return []string{"-xnack-", "-xnack+"} }

// spell returns a name with each spelling of the target in place of its *.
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

// require asks for one of the names, and returns it if it is there and not empty.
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
	slices.Sort(stems)
	return slices.Compact(stems), found
}

// follow requires an index and, for each stem that it names, a shard and its code. A
// shard is a smaller index, of the kernels for one kind of problem.
func (l *lookup) follow(index []string, isMapping bool, requireCode func(stem, shard string)) (ok bool) {
	stems, found := l.readIndex(index, isMapping)
	for _, stem := range stems {
		if l.followed[stem] { // from another index
			continue
		}
		l.followed[stem] = true
		shards := []string{stem + ".dat", stem + ".dat.zlib"}
		if path.Ext(found) == ".zlib" { // a shard is likely packed as its index is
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

// requireRocBLASCode asks the shard which of the two kinds of code it uses: kernels
// from assembly lie in a .co file, and those from source in a .hsaco file.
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

// requireCode asks for the code of one of the stems. Where the target's code comes in
// variants, each is needed, unless one file serves them all.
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

// search reports which of the texts a file has. One that cannot be read is a gap.
func (l *lookup) search(name string, texts ...string) []bool {
	has, err := searchIndex(l.node(name).Disk, texts)
	if err != nil {
		l.gaps = append(l.gaps, gap{Paths: l.paths([]string{name}), Damage: err})
	}
	return has
}
