package check

import (
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A gap is a file that a library would not find, or could not read.
type gap struct {
	Path    string // where it is expected
	NamedBy string // the index that names it; empty for an index itself
	Damage  error  // set if it is there
}

// A lookup collects the gaps of one target in one directory.
type lookup struct {
	tree        *tree.Tree
	dir, target string
	gaps        []gap
}

// rocBLASGaps checks a target in rocBLAS's library directory.
func rocBLASGaps(t *tree.Tree, base, target string) (gaps []gap) {
	// A target's directory hides the flat files, even if it is empty.
	for _, dir := range directories(t, base, target) {
		l := &lookup{tree: t, dir: dir, target: target}
		lazy := "TensileLibrary_lazy_" + target + ".dat"
		if l.find(lazy, lazy+".zlib") != "" || l.find("TensileLibrary_"+target+".dat", "TensileLibrary.dat") == "" {
			l.follow(lazy, false)
		}
		gaps = append(gaps, l.gaps...)
	}
	return gaps
}

// hipBLASLtGaps checks a target in hipBLASLt's library directory.
func hipBLASLtGaps(t *tree.Tree, base, target string) (gaps []gap) {
	lazy, mapping := "TensileLibrary_lazy_"+target+".dat", "TensileLiteLibrary_lazy_"+target+"_Mapping.dat"
	flat := &lookup{tree: t, dir: base, target: target}
	for _, dir := range directories(t, base, target) {
		l := &lookup{tree: t, dir: dir, target: target}
		// It falls back to the flat files where a directory has no index.
		if l.find(lazy+".zlib", lazy) == "" && flat.find(lazy+".zlib", lazy) != "" {
			l.dir = base
		}
		if l.find("TensileLibrary_lazy_"+target+".yaml") != "" {
			continue
		}
		l.follow(lazy, false)
		// Flat trees are older than the mapping, or share one between all targets.
		if l.dir != base || l.find(mapping+".zlib", mapping) != "" {
			l.follow(mapping, true)
		}
		gaps = append(gaps, l.gaps...)
	}
	return gaps
}

// directories returns those of a target and its variants, or else the base.
func directories(t *tree.Tree, base, target string) (dirs []string) {
	realBase, _ := t.Resolve(base)
	for _, name := range t.Children(realBase) {
		variant, ok := strings.CutPrefix(name, target)
		if _, node := t.Resolve(path.Join(base, name)); ok && node != nil && node.IsDir && (variant == "" || variant[0] == '-' || variant[0] == 'v') {
			dirs = append(dirs, path.Join(base, name))
		}
	}
	if len(dirs) == 0 {
		return []string{base}
	}
	return dirs
}

// find returns the first of the names that is a file, or "".
func (l *lookup) find(names ...string) string {
	for _, name := range names {
		if _, node := l.tree.Resolve(path.Join(l.dir, name)); node.IsFile() {
			return name
		}
	}
	return ""
}

func (l *lookup) require(namedBy string, names ...string) {
	if l.find(names...) == "" {
		l.gaps = append(l.gaps, gap{Path: path.Join(l.dir, names[0]), NamedBy: namedBy})
	}
}

// follow requires an index and all that it names.
func (l *lookup) follow(index string, isMapping bool) {
	found := l.find(index+".zlib", index)
	if found == "" {
		l.require("", index)
		return
	}
	_, node := l.tree.Resolve(path.Join(l.dir, found))
	stems, err := readStems(node.Disk, isMapping)
	if err != nil {
		l.gaps = append(l.gaps, gap{Path: path.Join(l.dir, found), Damage: err})
		return
	}
	slices.Sort(stems)
	packing := strings.TrimPrefix(found, index) // a shard is likely packed as its index is
	for _, stem := range slices.Compact(stems) {
		l.require(found, stem+".dat"+packing, stem+".dat", stem+".dat.zlib")
		switch {
		case strings.HasSuffix(stem, "_fallback"):
			l.require(found, sourceKernels(stem+"_"+l.target)...)
		case strings.Contains(stem, "_fallback"):
			l.require(found, append(sourceKernels(stem), stem+".co")...)
		default:
			l.require(found, append([]string{stem + ".co"}, sourceKernels(stem)...)...)
		}
	}
	if !isMapping {
		l.require(found, sourceKernels("Kernels.so-000-"+l.target)...)
	}
}

func sourceKernels(stem string) []string {
	return []string{stem + ".hsaco", stem + "-xnack-.hsaco", stem + "-xnack+.hsaco", stem + "-strict.hsaco"}
}
