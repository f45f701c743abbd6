package listing

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// A WheelRelease is one version, with the wheels that a query needs.
type WheelRelease struct {
	Version  version
	Platform string
	Index    *url.URL // the package index's base, which may receive the user's headers; nil for a folder
	Unserved []string // detected GPUs that have no wheel
	Wheels   []Wheel  // in the order core, libraries, devices by target, profiler, devel
}

// Date returns the day of a nightly. For other versions it is the zero time,
// since a package index has no dates.
func (r *WheelRelease) Date() time.Time { return r.Version.date() }

// FindWheels returns the matching releases that have every needed wheel for all
// of the platforms, newest first, each with the first platform's wheels. There
// is at least one. It fetches only the index's pages, and no wheel.
func (q *Query) FindWheels(ctx context.Context, client *fetch.Client, platforms []string) ([]WheelRelease, error) {
	if err := q.checkWheelsHaveComponents(); err != nil {
		return nil, err
	}
	channel := q.Rules.Channels[q.Spec.channel]
	hosts, err := q.hosts(channel.WheelsURL, channel.LegacyWheelsURL)
	if err != nil {
		return nil, err
	}
	var seen []version
	for i, host := range hosts {
		published, err := q.readIndex(ctx, client, host)
		if err != nil && i > 0 && ctx.Err() == nil {
			q.Warn(err.Error())
			continue
		} else if err != nil {
			return nil, err
		}
		versions := published.versions(platforms[0])
		seen = append(seen, versions...)
		matching := slices.DeleteFunc(slices.Clone(versions), func(v version) bool { return !q.Spec.matches(v) })
		if len(matching) == 0 {
			continue
		}
		releases, err := q.completeReleases(published, matching, platforms)
		if err != nil {
			return nil, err
		}
		for i := range releases {
			releases[i].Index = host
		}
		return releases, q.checkAge(releases[0].Version, releases[0].Date(), q.coversNewestNightly(versions))
	}
	slices.SortFunc(seen, newerFirst)
	return nil, noWheels("%s is not published as wheels for %s at %s", q.Spec, platforms[0], fetch.Redact(hosts[0])).
		WithHint("%s", q.nearest(seen))
}

// FindWheelsIn is like [Query.FindWheels] for a folder that holds wheels, either
// itself or in a folder for each package. It ignores Spec, Mirror and MaxAge.
func (q *Query) FindWheelsIn(folder string, platforms []string) ([]WheelRelease, error) {
	if err := q.checkWheelsHaveComponents(); err != nil {
		return nil, err
	}
	published, err := q.readFolder(folder)
	if err != nil {
		return nil, err
	}
	versions := published.versions(platforms[0])
	if len(versions) == 0 {
		return nil, noWheels("%s holds no wheels of ROCm for %s", folder, platforms[0]).
			WithHint("check the folder and --platform; for an unpacked ROCm, leave out --wheels")
	}
	return q.completeReleases(published, versions, platforms)
}

// noWheels returns the error for a version or a wheel that is absent.
func noWheels(format string, args ...any) *fault.Error {
	return fault.Unfit(format, args...).Matching(ErrNotPublished)
}

// isPackage reports whether a name is that of one of ROCm's packages.
func (q *Query) isPackage(name string) bool {
	w := q.Rules.Wheels
	return slices.Contains([]string{w.Core, w.Libraries, w.Profiler, w.Devel}, name) || w.TargetOf(name) != ""
}

func (q *Query) wantsAllTargets() bool { return q.Selection == nil || q.Selection.All }

func (q *Query) wantsDevel() bool { return q.Filter == nil || q.Filter.Policy().Profile != "runtime" }

func (q *Query) wantsComponent(name string) bool {
	return q.Filter == nil || q.Filter.WantsComponent(name)
}

// packages returns the packages that the query takes for some targets, in the
// order of [WheelRelease.Wheels].
func (q *Query) packages(targets []string) []string {
	w := q.Rules.Wheels
	names := []string{w.Core, w.Libraries}
	for _, target := range targets {
		names = append(names, w.DeviceOf(target))
	}
	if q.wantsComponent("profiler") {
		names = append(names, w.Profiler)
	}
	if q.wantsDevel() {
		names = append(names, w.Devel)
	}
	return names
}

// checkWheelsHaveComponents refuses a component that is named, but is in no wheel.
func (q *Query) checkWheelsHaveComponents() error {
	if q.Filter == nil {
		return nil
	}
	only := q.Filter.Policy().Only
	if absent := text.Without(only, text.Without(only, q.Rules.Wheels.Lack)); len(absent) > 0 {
		return fault.Unfit("AMD's wheels lack %s, which --only names", strings.Join(absent, ", ")).
			WithHint(UseTheTarball)
	}
	return nil
}

// noteWhatWheelsLack says in one note what the same query would get only from a tarball.
func (q *Query) noteWhatWheelsLack() {
	var lacks []string
	components := slices.DeleteFunc(slices.Clone(q.Rules.Wheels.Lack), func(c string) bool {
		return !q.wantsComponent(c)
	})
	if len(components) > 0 {
		lacks = append(lacks, fmt.Sprintf("some components (%s)", strings.Join(text.SortedSet(components), ", ")))
	}
	if !q.wantsDevel() {
		lacks = append(lacks, "most licence files and the .so aliases that only a build needs")
	}
	if len(lacks) > 0 && q.Note != nil {
		q.Note("unlike the tarball, the wheels lack " + strings.Join(lacks, ", and "))
	}
}
