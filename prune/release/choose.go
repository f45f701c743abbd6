package release

import (
	"strings"
)

// choose picks among the tarballs of one version.
func (q *query) choose(tarballs []tarball) (r candidate, suits bool) {
	r.Version = tarballs[0].Version
	best := 0
	for _, t := range tarballs {
		r.Families = append(r.Families, t.Family)
		if cost, ok := q.cost(strings.ToLower(t.Family)); ok && (!suits || cost < best) {
			r.tarball, best, suits = t, cost, true
		}
	}
	return r, suits
}

// cost reports whether a family suits the query, and ranks it by its targets.
func (q *query) cost(family string) (int, bool) {
	size := max(1, len(q.Rules.Families[family]))
	wanted := strings.ToLower(q.Tarball)
	switch {
	case wanted != "":
		return -size, family == wanted || strings.HasPrefix(family, wanted+"-") && q.Rules.Families[family] != nil
	case family == multiarch:
		return len(q.Rules.Targets) + 1, true
	case q.Selection == nil || q.Selection.All:
		return size, false
	}
	isKnown := func(target string) bool { _, ok := q.Rules.Targets[target]; return ok }
	for _, target := range q.Selection.Targets {
		if !q.Rules.TarballHas(family, target) {
			return size, false
		}
		if !isKnown(target) && strings.HasSuffix(family, "-all") {
			size = 0 // of a family's tarballs, only that one is sure to have a new member
		}
	}
	return size, true
}
