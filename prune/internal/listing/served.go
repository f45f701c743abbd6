package listing

import (
	"slices"

	"github.com/rocm-prune/rocm-prune/rules"
)

// unserved returns the detected GPUs to ignore when choosing among a release's
// tarballs: GPUs that AMD does not build for, and GPUs that [dispensable]
// returns.
func (q *Query) unserved(tarballs []string) (targets []string) {
	if q.Selection == nil || q.AllowUnknown {
		return nil
	}
	if q.Tarball == "" {
		targets = dispensable(q.Rules, q.Selection, tarballs)
	}
	for _, request := range q.Selection.Requests {
		// The listing may know of a GPU that is newer than the rules.
		if _, isKnown := q.Rules.Targets[request.Name]; request.Detected && !isKnown && TarballFor(q.Rules, tarballs, request.Name) == "" {
			targets = append(targets, request.Name)
		}
	}
	return rules.SortTargets(targets)
}

// dispensable returns the targets that do not justify downloading the multiarch
// tarball. These are integrated GPUs that were detected rather than named and
// that no family tarball covers, provided that one family tarball covers all
// other targets. tarballs has the family names of a release.
func dispensable(r *rules.Rules, s *rules.Selection, tarballs []string) (targets []string) {
	isPublished := func(targets ...string) bool { return TarballFor(r, tarballs, targets...) != "" }
	var rest []string
	for _, request := range s.Requests {
		switch {
		case request.Detected && slices.Contains(r.Unbuilt, request.Name):
		case request.Detected && slices.Contains(r.Families["igpu-all"], request.Name) && !isPublished(request.Name):
			targets = append(targets, request.Name)
		default:
			rest = append(rest, request.Members...)
		}
	}
	if len(rest) == 0 || !isPublished(rest...) {
		return nil
	}
	return targets
}

// TarballFor returns the first of the family tarballs that has all the targets, or "".
func TarballFor(r *rules.Rules, tarballs []string, targets ...string) string {
	for _, tarball := range tarballs {
		if !slices.ContainsFunc(targets, func(target string) bool { return !r.TarballHas(tarball, target) }) {
			return tarball
		}
	}
	return ""
}
