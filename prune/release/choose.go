package release

import (
	"math"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
)

// choose picks among the tarballs of one version.
func (q *query) choose(tarballs []tarball) (r candidate, suits bool) {
	r.Version = tarballs[0].Version
	for _, t := range tarballs {
		r.Families = append(r.Families, t.Family)
	}
	var dispensable []string
	if q.Selection != nil {
		dispensable = setup.Dispensable(q.Rules, q.Selection, r.Families)
	}
	best := 0
	for _, t := range tarballs {
		cost, ok := q.cost(strings.ToLower(t.Family), dispensable)
		if t.Size > 0 && q.Tarball == "" && q.wantsNoTarget() {
			cost = int(t.Size >> 10) // the listing knows best
		}
		if ok && (!suits || cost < best) {
			r.tarball, best, suits = t, cost, true
		}
	}
	return r, suits
}

// cost reports whether a family suits the query, and ranks it by its targets.
func (q *query) cost(family string, dispensable []string) (int, bool) {
	size := max(1, len(q.Rules.Families[family]))
	if strings.HasSuffix(family, "x") { // short for gfx110X-all
		size = max(1, len(q.Rules.Families[family+"-all"]))
	}
	wanted := strings.ToLower(q.Tarball)
	switch {
	case wanted != "":
		return -size, family == wanted || strings.HasPrefix(family, wanted+"-") && q.Rules.Families[family] != nil
	case family == multiarch:
		return math.MaxInt32, true
	case q.Selection == nil || q.Selection.All:
		return size, false
	}
	if q.wantsNoTarget() {
		return q.sdkCost(family, size), true
	}
	isKnown := func(target string) bool { _, ok := q.Rules.Targets[target]; return ok }
	for _, target := range q.Selection.Targets {
		if !q.Rules.TarballHas(family, target) && !slices.Contains(dispensable, target) {
			return size, false
		}
		if !isKnown(target) && strings.HasSuffix(family, "-all") {
			size = 0 // of a family's tarballs, only that one is sure to have a new member
		}
	}
	return size, true
}

func (q *query) wantsNoTarget() bool {
	return q.Selection != nil && !q.Selection.All && len(q.Selection.Targets) == 0
}

// sdkCost ranks the families for a job that wants none of their kernels. Of those with
// equally many targets, Instinct's are the largest, and older GPUs' lack hipBLASLt.
func (q *query) sdkCost(family string, size int) int {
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
