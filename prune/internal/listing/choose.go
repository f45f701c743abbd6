package listing

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
)

// choose ranks the tarballs of one version, smallest first. suits is false if
// none has what the query wants.
func (q *Query) choose(tarballs []Tarball) (r Release, suits bool) {
	r.Version = tarballs[0].Version
	for _, t := range tarballs {
		r.Families = append(r.Families, t.Family)
	}
	r.Unserved = q.unserved(r.Families)
	var suitable []Tarball
	costs := map[string]int{}
	for _, t := range tarballs {
		cost, ok := q.cost(strings.ToLower(t.Family), r.Unserved)
		if t.Size > 0 && q.Tarball == "" && q.wantsNoTarget() {
			cost = int(t.Size >> 10) // any family will do, so rank by the listed size
		}
		if ok {
			suitable, costs[t.Family] = append(suitable, t), cost
		}
	}
	if len(suitable) == 0 {
		return r, false
	}
	slices.SortStableFunc(suitable, func(a, b Tarball) int { return cmp.Compare(costs[a.Family], costs[b.Family]) })
	r.Tarball = suitable[0]
	if q.Tarball == "" {
		r.Larger = suitable[1:]
	}
	return r, true
}

// isUnknownVariant reports whether a tarball's name has an unknown suffix after
// its family, such as "debug" or "asan". Such a tarball is used only if
// --tarball names it.
func (q *Query) isUnknownVariant(family string) bool {
	_, variant, _ := strings.Cut(family, "-")
	return q.Rules.Families[family] == nil && !slices.Contains([]string{"", "all", "dcgpu", "dgpu", "igpu"}, variant)
}

// cost estimates the relative size of a family's tarball from its number of
// targets, and reports whether the family suits the query.
func (q *Query) cost(family string, unserved []string) (int, bool) {
	size := max(1, len(q.Rules.Families[family]))
	if strings.HasSuffix(family, "x") { // short for gfx110X-all
		size = max(1, len(q.Rules.Families[family+"-all"]))
	}
	wanted := strings.ToLower(q.Tarball)
	switch {
	case wanted != "":
		return -size, family == wanted || strings.HasPrefix(family, wanted+"-") && q.Rules.Families[family] != nil
	case family == Multiarch:
		return math.MaxInt32, true
	case q.Selection == nil, q.Selection.All, q.isUnknownVariant(family):
		return size, false
	}
	if q.wantsNoTarget() {
		return q.sdkCost(family, size), true
	}
	served := text.Without(q.Selection.Targets, unserved)
	for _, target := range served {
		if !q.Rules.TarballHas(family, target) {
			return size, false
		}
		if _, isKnown := q.Rules.Targets[target]; !isKnown && strings.HasSuffix(family, "-all") {
			size = 0 // only the "-all" tarball is sure to include a target that the rules do not know
		}
	}
	return size, len(served) > 0
}

func (q *Query) wantsNoTarget() bool {
	return q.Selection != nil && !q.Selection.All && len(q.Selection.Targets) == 0
}

// sdkCost ranks a family for a run that wants no kernels. Among families with
// equally many targets, the Instinct tarballs rank last, because they are the
// largest. Those of older GPUs rank just before them, because they lack
// hipBLASLt.
func (q *Query) sdkCost(family string, size int) int {
	has := func(targets []string) bool {
		return slices.ContainsFunc(targets, func(target string) bool { return q.Rules.TarballHas(family, target) })
	}
	switch {
	case has(q.Rules.Families["dcgpu-all"]):
		return 3*size + 2
	case has(q.Rules.Stores["hipblaslt"].Unbuilt):
		return 3*size + 1
	}
	return 3 * size
}
