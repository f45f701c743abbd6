// Package listing reads the lists of TheRock's releases, and chooses among their tarballs or wheels.
//
// Start with [Query.Find]. It fetches a listing once (list.go, page.go). The choice among one
// version's tarballs then needs no network (choose.go).
//
// [Query.FindWheels] does the same for a package index: it fetches the pages (wheelindex.go), and
// then keeps the versions that have every needed wheel (wheelchoice.go).
package listing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/rules"
)

// ErrNotPublished is the kind of error for a listing without a matching
// release.
var ErrNotPublished = errors.New("not published")

// A Query says which release is wanted, and where to look.
type Query struct {
	Spec      *Spec
	Rules     *rules.Rules
	Mirror    string           // replaces the channel's hosts; {channel} in it stands for the channel
	Platform  string           // the platform being searched; set by Find
	Tarball   string           // a family, or "multiarch"; empty means the smallest tarball that covers Selection
	Selection *rules.Selection // nil means all targets
	MaxAge    time.Duration    // zero means no limit

	AllowUnknown bool // a detected GPU counts even if nothing shows that AMD builds for it
	Warn         func(string)

	// Only the search for wheels uses these.
	Filter       *rules.Filter // tells whether devel and the profiler are wanted; nil means that they are
	AllowMissing bool          // a release need not have a wheel for each target
	Note         func(string)  // is told what wheels lack; may be nil
}

// A Release is one version, with its tarballs that suit the query.
type Release struct {
	Tarball            // the smallest
	Larger   []Tarball // the other suitable tarballs, smallest first
	Families []string  // the families of all its tarballs, suitable or not
	Unserved []string  // detected GPUs that were ignored when choosing the tarball
}

// Date returns when the release was made, or the zero time if that is unknown.
func (r *Release) Date() time.Time {
	named := r.Version.date()
	// A mirror may have copied a nightly long after it was built. So use the
	// file's time only if it is within a day after the date in the version, or if
	// the version has no date.
	if late := r.Modified.Sub(named); named.IsZero() || late > 0 && late < day {
		return r.Modified
	}
	return named
}

// ParsePlatforms parses the value of --platform. An empty list means this
// machine's platform.
func ParsePlatforms(list string) (platforms []string, err error) {
	for _, item := range text.SplitList([]string{list}) {
		item = text.Fold(item)
		if item != "linux" && item != "windows" {
			return nil, fault.Usage("unknown platform %q", item).WithHint("--platform takes linux or windows")
		}
		if !slices.Contains(platforms, item) {
			platforms = append(platforms, item)
		}
	}
	switch {
	case len(platforms) > 0:
		return platforms, nil
	case runtime.GOOS == "windows":
		return []string{"windows"}, nil
	}
	return []string{"linux"}, nil
}

// ParsePlatform is like ParsePlatforms, but refuses more than one platform.
func ParsePlatform(list string) ([]string, error) {
	platforms, err := ParsePlatforms(list)
	if len(platforms) > 1 {
		return nil, fault.Usage("a tarball is for one platform, and --platform names two").
			WithHint(`"rocm-prune releases" takes both, and gives a version to use for each`)
	}
	return platforms, err
}

// Find returns the matching releases of the first platform, newest first. It
// leaves out versions that are not published for all of the platforms.
func (q *Query) Find(ctx context.Context, client *fetch.Client, platforms []string) (common []Release, err error) {
	for i, platform := range platforms {
		q.Platform = platform
		found, err := q.find(ctx, client)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			common = found
		}
		versions := map[string]bool{}
		for _, c := range found {
			versions[c.Version.text] = true
		}
		common = slices.DeleteFunc(common, func(c Release) bool { return !versions[c.Version.text] })
	}
	if len(common) == 0 {
		return nil, fault.New(ErrNotPublished, "no version of %s is published for both %s", q.Spec, strings.Join(platforms, " and ")).WithHint("list each platform alone, or try another channel")
	}
	if len(platforms) == 1 {
		return common, nil
	}
	return common, q.checkAge(common[0].Version, common[0].Date(), false)
}

// hosts returns the listings to search, in order. AMD's legacy hosts still
// answer but get no new releases, so they are searched only for a spec that
// names a version or a line.
func (q *Query) hosts(current, legacy string) (hosts []*url.URL, err error) {
	bases := []string{current}
	boundary, hasBoundary := parseVersion(q.Rules.Channels[q.Spec.channel].LegacyBelow)
	switch {
	case q.Mirror != "":
		bases = []string{strings.ReplaceAll(q.Mirror, "{channel}", q.Spec.channel)}
	case !q.Spec.namesALine() || legacy == "":
	case hasBoundary && q.Spec.ceiling().Compare(boundary) < 0:
		bases = append(legacyBases(legacy), current)
	default:
		bases = append(bases, legacyBases(legacy)...)
	}
	for _, base := range bases {
		u, err := fetch.ParseURL(base)
		if err != nil {
			return nil, fault.Usage("the mirror: %w", err)
		}
		hosts = append(hosts, u)
	}
	return hosts, nil
}

// legacyBases returns a channel's legacy listings, including the folder of
// releases that predate the multiarch tarball.
func legacyBases(legacy string) []string {
	if host, ok := strings.CutSuffix(legacy, "/tarball-multi-arch/"); ok {
		return []string{legacy, host + "/tarball/"}
	}
	return []string{legacy}
}

// find returns the releases that match, newest first. There is at least one.
func (q *Query) find(ctx context.Context, client *fetch.Client) ([]Release, error) {
	channel := q.Rules.Channels[q.Spec.channel]
	hosts, err := q.hosts(channel.URL, channel.LegacyURL)
	if err != nil {
		return nil, err
	}
	var seen []Tarball
	for i, host := range hosts {
		tarballs, err := list(ctx, client, host)
		if err != nil && i > 0 && ctx.Err() == nil {
			q.Warn(err.Error())
			continue
		} else if err != nil {
			return nil, err
		}
		tarballs = slices.DeleteFunc(tarballs, func(t Tarball) bool { return t.Platform != q.Platform })
		matching := slices.DeleteFunc(slices.Clone(tarballs), func(t Tarball) bool { return !q.Spec.matches(t.Version) })
		if len(matching) > 0 {
			return q.releases(matching, q.coversNewestNightly(versionsOf(tarballs)))
		}
		seen = append(seen, tarballs...)
	}
	return nil, fault.New(ErrNotPublished, "%s is not published for %s at %s", q.Spec, q.Platform, fetch.Redact(hosts[0])).
		WithHint("%s", q.nearest(versionsOf(newestFirst(seen))))
}

// releases groups tarballs by version, and returns the versions that suit the
// query. isCurrent is true if the spec covers the newest nightly in the
// listing.
func (q *Query) releases(tarballs []Tarball, isCurrent bool) ([]Release, error) {
	var releases []Release
	var newest *Release
	for len(tarballs) > 0 {
		n := slices.IndexFunc(tarballs, func(t Tarball) bool { return t.Version != tarballs[0].Version })
		if n < 0 {
			n = len(tarballs)
		}
		r, suits := q.choose(tarballs[:n])
		tarballs, newest = tarballs[n:], cmp.Or(newest, &r)
		if suits {
			releases = append(releases, r)
		}
	}
	lacks := fmt.Sprintf("%s has no %s tarball for %s", newest.Version, cmp.Or(q.Tarball, Multiarch), q.Platform)
	if len(releases) == 0 {
		return nil, fault.New(ErrNotPublished, "%s: it is not published", lacks).
			WithHint("--tarball can be one of: %s", strings.Join(newest.Families, ", "))
	}
	if releases[0].Version != newest.Version {
		q.Warn(fmt.Sprintf("%s, so the newest suitable release is %s", lacks, releases[0].Version))
	}
	return releases, q.checkAge(releases[0].Version, releases[0].Date(), isCurrent)
}

func versionsOf(tarballs []Tarball) (versions []version) {
	for _, t := range tarballs {
		versions = append(versions, t.Version)
	}
	return versions
}

// nearest returns a hint with the versions just above and below the requested
// version. versions is sorted, newest first.
func (q *Query) nearest(versions []version) string {
	const eachSide = 3
	versions = slices.Compact(versions)
	if len(versions) == 0 {
		return "no release is listed there; check --mirror and --platform"
	}
	if own := slices.DeleteFunc(slices.Clone(versions), func(v version) bool { return v.Channel() != q.Spec.channel }); len(own) > 0 {
		versions = own
	}
	at, _ := slices.BinarySearchFunc(versions, q.Spec.ceiling(), func(v, wanted version) int { return wanted.Compare(v) })
	var names []string
	for _, v := range versions[max(0, at-eachSide):min(len(versions), at+eachSide)] {
		names = append(names, v.text)
	}
	return "the nearest: " + strings.Join(names, ", ")
}
