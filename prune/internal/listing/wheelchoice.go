package listing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/rules"
)

// maxNamedGaps limits the absent wheels that a message names.
const maxNamedGaps = 8

// UseTheTarball is the remedy for whatever wheels cannot do.
const UseTheTarball = "leave out --wheels (an install takes --wheels=false), to read the tarball"

// A gap is what one build lacks of the wheels that a query needs.
type gap struct {
	build
	packages []string // other than device packages
	targets  []string // or families
}

func (g gap) isEmpty() bool { return len(g.packages)+len(g.targets) == 0 }

func (g gap) String() string {
	absent := text.List(slices.Concat(g.packages, g.targets), maxNamedGaps)
	return fmt.Sprintf("%s has no %s wheel for %s", g.version, g.platform, absent)
}

// completeReleases returns those of the versions that have every needed wheel.
// It warns if that leaves out the newest, and fails if it leaves out all.
func (q *Query) completeReleases(published wheelSet, versions []version, platforms []string) ([]WheelRelease, error) {
	var releases []WheelRelease
	var gaps []gap
	for _, v := range versions {
		if g := q.firstGap(published, v, platforms); g.isEmpty() {
			releases = append(releases, q.wheelRelease(published, build{v, platforms[0]}))
		} else {
			gaps = append(gaps, g)
		}
	}
	if len(releases) == 0 {
		return nil, q.explainGap(gaps[0])
	}
	if releases[0].Version != versions[0] {
		q.Warn(fmt.Sprintf("%s, so the newest complete release is %s", gaps[0], releases[0].Version))
	} else if g := q.awaited(published, releases); !g.isEmpty() {
		releases = releases[1:]
		q.Warn(fmt.Sprintf("%s, unlike %s, which is taken in its place; to take it anyway, name its version",
			g, releases[0].Version))
	}
	q.noteWhatWheelsLack()
	return releases, nil
}

// firstGap returns the gap of the first platform for which a version is incomplete.
func (q *Query) firstGap(published wheelSet, v version, platforms []string) (g gap) {
	for _, platform := range platforms {
		g = gap{build: build{v, platform}}
		for _, name := range q.packages(nil) {
			if !published.has(g.build, name) && !q.isOptional(name) {
				g.packages = append(g.packages, name)
			}
		}
		if !q.AllowMissing {
			g.targets = q.missingTargets(published.targets(g.build, q.Rules.Wheels))
		}
		if !g.isEmpty() {
			break
		}
	}
	return g
}

// isOptional reports whether a release is complete without a package. Not every build has a profiler, so only
// an --only that needs it makes it a must.
func (q *Query) isOptional(name string) bool {
	return name == q.Rules.Wheels.Profiler && (q.Filter == nil || q.Filter.Policy().Only == nil)
}

// missingTargets returns the requests that the available targets do not satisfy.
// A family needs one of its members, and this machine one of its GPUs.
func (q *Query) missingTargets(available []string) (missing []string) {
	if q.wantsAllTargets() && len(available) == 0 {
		return []string{"any target"}
	}
	if q.Selection == nil {
		return nil
	}
	servesMachine := false
	for _, request := range q.Selection.Requests {
		isServed := slices.ContainsFunc(request.Members, func(member string) bool {
			return slices.Contains(available, member)
		})
		if request.Detected {
			servesMachine = servesMachine || isServed
		} else if !isServed {
			missing = append(missing, request.Name)
		}
	}
	if !servesMachine {
		missing = append(missing, q.unservedBy(available)...)
	}
	return missing
}

// unservedBy returns the detected GPUs that are not among the available targets.
func (q *Query) unservedBy(available []string) (unserved []string) {
	if q.Selection == nil {
		return nil
	}
	for _, request := range q.Selection.Requests {
		if request.Detected && !slices.Contains(available, request.Name) {
			unserved = append(unserved, request.Name)
		}
	}
	return rules.SortTargets(unserved)
}

// awaited returns the wanted wheels that the newest release lacks and the one before it has. The profiler is
// optional, and one device wheel satisfies a family, "all" or a machine with two GPUs. So only this shows that the
// others are still being uploaded.
func (q *Query) awaited(published wheelSet, releases []WheelRelease) gap {
	g := gap{build: build{releases[0].Version, releases[0].Platform}}
	isOnIndex := releases[0].Wheels[0].URL != nil // a folder holds what its owner chose to put there
	if len(releases) > 1 && isOnIndex {
		before := build{releases[1].Version, releases[1].Platform}
		g.targets = text.Without(q.wantedTargets(published, before), q.wantedTargets(published, g.build))
		g.packages = slices.DeleteFunc(q.packages(nil), func(name string) bool {
			return published.has(g.build, name) || !published.has(before, name)
		})
	}
	return g
}

// wantedTargets returns the selected targets that have a wheel in a build.
func (q *Query) wantedTargets(published wheelSet, b build) []string {
	return slices.DeleteFunc(published.targets(b, q.Rules.Wheels), func(target string) bool {
		return !q.wantsAllTargets() && !q.Selection.Has(rules.BaseTarget(target))
	})
}

func (q *Query) wheelRelease(published wheelSet, b build) WheelRelease {
	targets := q.wantedTargets(published, b)
	r := WheelRelease{Version: b.version, Platform: b.platform, Unserved: q.unservedBy(targets)}
	for _, name := range q.packages(targets) {
		if published.has(b, name) {
			r.Wheels = append(r.Wheels, published[b][name])
		}
	}
	return r
}

func (q *Query) explainGap(g gap) error {
	remedies := []string{"choose another release", "or " + UseTheTarball}
	switch {
	case len(g.packages) == 0:
		remedies = []string{"choose another release or target", "add --allow-missing", "or " + UseTheTarball}
	case slices.Equal(g.packages, []string{q.Rules.Wheels.Devel}):
		remedies = slices.Insert(remedies, 1, "add --profile runtime to do without it")
	}
	return noWheels("%s", g).WithHint("%s", strings.Join(remedies, ", "))
}
