// Package release finds TheRock's tarballs or wheels by channel and version.
//
// A spec names a set of versions: a channel ("stable", "rc", "nightly", "dev",
// or "latest" for the newest nightly), a line such as "stable@7.14", or a
// version such as "7.14.1". Start with [Find], which returns the newest match,
// or [List], which returns all. Neither fetches a tarball or a wheel.
//
// Errors are [ErrNotPublished] and those of package prune: see its ErrUsage, ErrUnfit and Hint.
package release

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/rules"
)

// ErrNotPublished means that the listing has no matching release. Test for it
// with errors.Is.
var ErrNotPublished = listing.ErrNotPublished

// Options says where to look, and which of a version's tarballs to choose. The
// zero value asks AMD's hosts for this system's multiarch tarball.
type Options struct {
	Targets      []string // as in prune.Options; the smallest tarball with all of them is chosen. Empty means all
	RulesFile    string   // adds to the built-in rules; empty means none
	AllowUnknown bool     // accept a well-formed target that the rules lack

	Mirror   string        // a listing to use instead of AMD's; {channel} in it stands for the channel
	Platform string        // "linux" or "windows"; empty means this machine's. List also takes both
	Tarball  string        // "multiarch" or a family; empty means by Targets
	Wheels   bool          // look for wheels, not tarballs; Mirror is then a package index, and Tarball must be empty
	MaxAge   time.Duration // fail if the newest release is older; zero means no limit

	Retries      int           // consecutive network failures to retry; zero means 6, negative means none
	StallTimeout time.Duration // silence that forces a reconnect; zero means 30s
	HTTPClient   *http.Client  // nil means a client that honours the proxy variables
	Header       http.Header   // sent to the listing's host, and to no other

	OnNote, OnWarning func(string) // may be nil
}

// A Release is a version, with the tarball or the wheels that were chosen for the Options.
type Release struct {
	Version  string
	Channel  string
	Platform string
	Tarball  string    // "multiarch", or a family such as "gfx110X-all"
	Tarballs []string  // the names of all tarballs of this version
	Size     int64     // zero if the listing does not say
	Date     time.Time // zero if it is not known

	// SHA256 is the tarball's digest in hex, if the listing has a .sha256 file
	// beside it. Only Find sets it.
	SHA256 string

	URL string // without credentials and query, and so safe to show

	// Wheels has the URLs of the wheels, without credentials and query, if
	// Options.Wheels is set. URL and Listing are then those of the package index,
	// and Download and the fields about tarballs are empty.
	Wheels []string

	// Download is the tarball's URL with the mirror's credentials and query, and
	// Listing is the URL of the listing. Both may hold secrets, so do not show
	// them.
	Download, Listing string
}

// IsSpec reports whether a source is meant as a release, rather than a path or URL.
func IsSpec(source string) bool {
	parsed, err := listing.ParseSpec(source)
	return parsed != nil || err != nil
}

// Find returns the newest release that spec names.
func Find(ctx context.Context, spec string, opts Options) (Release, error) {
	if _, err := listing.ParsePlatform(opts.Platform); err != nil {
		return Release{}, err
	}
	releases, err := lookUp(ctx, spec, opts, true)
	if err != nil {
		return Release{}, pipeline.Explain(ctx, err)
	}
	return releases[0], nil
}

// List returns the releases that spec names, newest first. It is an error if
// there is none. With two platforms, it returns the first platform's releases,
// for the versions that are published for both.
func List(ctx context.Context, spec string, opts Options) ([]Release, error) {
	releases, err := lookUp(ctx, spec, opts, false)
	return releases, pipeline.Explain(ctx, err)
}

func lookUp(ctx context.Context, spec string, opts Options, withDigest bool) ([]Release, error) {
	q, err := newQuery(ctx, spec, opts)
	if err != nil {
		return nil, err
	}
	platforms, err := listing.ParsePlatforms(opts.Platform)
	if err != nil {
		return nil, err
	}
	client := fetch.NewClient(fetch.Options{
		Header: opts.Header, Retries: opts.Retries, StallTimeout: opts.StallTimeout, HTTPClient: opts.HTTPClient,
		OnNote: opts.OnNote,
	})
	defer client.Close()
	if opts.Wheels {
		return listWheels(ctx, q, client, platforms)
	}
	found, err := q.Find(ctx, client, platforms)
	if err != nil {
		return nil, err
	}
	releases := make([]Release, len(found))
	for i, c := range found {
		releases[i] = Release{
			Version: c.Version.String(), Channel: c.Version.Channel(), Platform: c.Platform, Tarball: c.Family, Tarballs: c.Families,
			Size: c.Size, Date: c.Date(), URL: fetch.Redact(c.URL), Download: c.URL.String(), Listing: c.Listing.String(),
		}
	}
	if withDigest {
		if releases[0].SHA256, err = found[0].ReadDigest(ctx, client); err != nil {
			return nil, err
		}
	}
	return releases, context.Cause(ctx)
}

func listWheels(ctx context.Context, q *listing.Query, client *fetch.Client, platforms []string) ([]Release, error) {
	if q.Tarball != "" {
		return nil, fault.Usage("--tarball cannot be combined with --wheels").WithHint("the targets choose the wheels")
	}
	found, err := q.FindWheels(ctx, client, platforms)
	if err != nil {
		return nil, err
	}
	releases := make([]Release, len(found))
	for i, r := range found {
		releases[i] = Release{
			Version: r.Version.String(), Channel: r.Version.Channel(), Platform: r.Platform, Date: r.Date(),
			URL: fetch.Redact(r.Index), Listing: r.Index.String(),
		}
		for _, wheel := range r.Wheels {
			releases[i].Wheels = append(releases[i].Wheels, wheel.String())
		}
	}
	return releases, nil
}

func newQuery(ctx context.Context, source string, opts Options) (q *listing.Query, err error) {
	q = &listing.Query{AllowUnknown: opts.AllowUnknown, Mirror: opts.Mirror, Tarball: strings.TrimSpace(opts.Tarball),
		MaxAge: opts.MaxAge, Warn: text.OrSilence(opts.OnWarning)}
	q.Spec, err = listing.ParseSpec(source)
	if err != nil {
		return nil, err
	}
	if q.Spec == nil {
		return nil, fault.Usage("%q is not a release", fetch.Shown(source)).
			WithHint("give stable, rc, nightly, dev, a line such as stable@7.14, or a version")
	}
	if err := fetch.CheckHeader(opts.Header); err != nil {
		return nil, err
	}
	q.Rules, err = rules.Load(ctx, opts.RulesFile)
	if err != nil {
		return nil, err
	}
	q.Selection, err = gpu.Select(ctx, q.Rules, opts.Targets, opts.AllowUnknown, q.Warn)
	if err != nil {
		return nil, err
	}
	return q, nil
}
