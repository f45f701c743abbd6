package release

import (
	"slices"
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
	members := q.Rules.Families[family]
	if members == nil {
		members = []string{family}
	}
	wanted := strings.ToLower(q.Tarball)
	switch {
	case wanted != "":
		return -len(members), family == wanted || strings.HasPrefix(family, wanted+"-") && q.Rules.Families[family] != nil
	case family == multiarch:
		return len(q.Rules.Targets) + 1, true
	}
	return len(members), q.Selection != nil && !q.Selection.All && !slices.ContainsFunc(q.Selection.Targets, func(target string) bool {
		return !slices.Contains(members, target) && !strings.EqualFold(q.Rules.Targets[target].Tarball, family)
	})
}
