package check

import (
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// rocBLASGaps checks a target in rocBLAS's library directory.
func rocBLASGaps(t *tree.Tree, base, target string) (gaps []gap) {
	// If a target has its own directory, rocBLAS ignores the files in base, even if that directory
	// is empty.
	for _, dir := range directories(t, base, target) {
		l := newLookup(t, base, dir, target)
		lazy, whole := l.indexNames("TensileLibrary_lazy_*.dat"), append(l.indexNames("TensileLibrary_*.dat"), "TensileLibrary.dat")
		if l.find(lazy...) == "" && l.find(whole...) != "" {
			l.require(whole...)
		} else if l.follow(lazy, false, l.requireRocBLASCode) {
			l.requireCode(".hsaco", l.spell("Kernels.so-000-*")...)
		}
		gaps = append(gaps, l.gaps...)
	}
	return gaps
}

// hipBLASLtGaps checks a target in hipBLASLt's library directory.
func hipBLASLtGaps(t *tree.Tree, base, target string) (gaps []gap) {
	for _, dir := range directories(t, base, target) {
		l := newLookup(t, base, dir, target)
		lazy := l.indexNames("TensileLibrary_lazy_*.dat")
		// hipBLASLt falls back to the files in base if the target's directory has no index.
		if flat := newLookup(t, base, base, target); l.find(lazy...) == "" && flat.find(lazy...) != "" {
			l = flat
		}
		if l.find(l.spell("TensileLibrary_lazy_*.yaml")...) != "" {
			continue
		}
		if l.follow(lazy, false, l.requireAnyCode) {
			l.requireCode(".hsaco", l.spell("Kernels.so-000-*")...)
			l.followMapping(base)
			l.requireHelpers(base)
		}
		gaps = append(gaps, l.gaps...)
	}
	return gaps
}

// followMapping checks the mapping, the index by which hipBLASLt finds a kernel from its number.
// Trees without a directory for each target share one mapping between all targets, and the oldest
// releases have no mapping.
func (l *lookup) followMapping(base string) {
	own, shared := l.indexNames("TensileLiteLibrary_lazy_*_Mapping.dat"), l.indexNames("TensileLiteLibrary_lazy_Mapping.dat")
	switch {
	case l.dir != base || l.find(own...) != "":
		l.follow(own, true, l.requireAnyCode)
	case l.find(shared...) != "":
		l.readIndex(shared, true)
	case slices.ContainsFunc(l.helpers(base), func(names []string) bool { return l.find(names...) != "" }):
		l.gaps = append(l.gaps, gap{Paths: l.paths(append(shared, own...))})
	}
}

// helpers returns hipBLASLt's kernels for other work than GEMM: the index of its
// extension operations, their code, and the code of its matrix transform.
func (l *lookup) helpers(base string) [][]string {
	up := tree.Relative(l.dir, base) + "/"
	// The usual name for this layout comes first, since a finding shows the first name.
	own, other := "_*", ""
	if l.dir == base {
		own, other = other, own
	}
	index := func(start, end string) []string { return l.indexNames(start + "hipblasltExtOpLibrary" + end + ".dat") }
	transform := func(start, end string) []string { return l.spell(start + "hipblasltTransform" + end + ".hsaco") }
	return [][]string{
		slices.Concat(index("", own), index("", other), index(up, "")),
		slices.Concat(l.spell("extop_*.co"), l.spell("extop_*-xnack-.co"), l.spell("extop_*-xnack+.co"), l.spell(up+"extop_*.co")),
		slices.Concat(transform("", own), transform("", other), transform("", "-*"), transform(up, "")),
	}
}

// requireHelpers requires all of hipBLASLt's helper files if any of them exists. No index lists
// the helpers, so nothing else shows whether a release has them.
func (l *lookup) requireHelpers(base string) {
	helpers := l.helpers(base)
	if l.find(slices.Concat(helpers...)...) == "" {
		return
	}
	index, code, transform := helpers[0], helpers[1], helpers[2]
	l.require(index...)
	l.require(transform...)
	// Not every target has extension operations, and their index tells which do.
	if found := l.find(index...); found != "" && l.find(code...) == "" {
		if has := l.search(found, "gfx", l.spellings[0]); has[0] && !has[1] {
			return
		}
	}
	l.require(code...)
}

// directories returns the subdirectories of base for a target and its variants. If there are none,
// it returns base itself.
func directories(t *tree.Tree, base, target string) (dirs []string) {
	realBase, _ := t.Resolve(base)
	for _, name := range t.Children(realBase) {
		variant, hasName := strings.CutPrefix(name, target)
		isTargets := hasName && (variant == "" || variant[0] == '-' || variant[0] == 'v') && rules.InstructionSet(name, target) == target
		if _, node := t.Resolve(path.Join(base, name)); isTargets && node != nil && node.IsDir {
			dirs = append(dirs, path.Join(base, name))
		}
	}
	if len(dirs) == 0 {
		return []string{base}
	}
	return dirs
}
