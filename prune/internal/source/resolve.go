package source

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Options is what it takes to resolve a source.
type Options struct {
	// Query says how to look a release up. A nil Spec means the source's own.
	Query    listing.Query
	Platform string

	Filter       *rules.Filter
	AllowMissing bool
	SHA256       string    // the digest that the tarball must have; may be empty
	Stdin        io.Reader // may be nil
	Output       string    // the result's path, which is skipped if it lies inside a directory source
	Network      archive.URLOptions
	Note         func(string)
}

// An Offer is the tarballs that could serve a run.
type Offer struct {
	Tarballs []*Tarball // the smallest first; there is at least one
	Unserved []string   // this machine's GPUs that the release is known to lack
}

// Find returns the tarball with a Name, or nil.
func (o Offer) Find(name string) *Tarball {
	if i := slices.IndexFunc(o.Tarballs, func(t *Tarball) bool { return t.Name == name }); i >= 0 {
		return o.Tarballs[i]
	}
	return nil
}

// Close closes all open tarballs.
func (o Offer) Close() {
	for _, t := range o.Tarballs {
		t.Close()
	}
}

// Resolve finds the tarballs of a source. It opens none of them.
func (s Source) Resolve(ctx context.Context, opts Options) (Offer, error) {
	t := &Tarball{Kind: s.Kind, Name: s.Text}
	var err error
	switch {
	case s.Kind == Release:
		return s.resolveRelease(ctx, opts)
	case s.Kind == URL:
		t, err = remoteTarball(s.url, s.url, opts.Network), opts.checkBuilt(opts.unbuilt())
	case s.Kind == Missing:
		err = s.missing()
	case s.Kind == Directory:
		err = t.listDirectory(ctx, opts)
	case s.Kind == File:
		t.FileName = filepath.Base(s.Text)
		t.Version = listing.VersionOf(t.FileName)
	case !s.isStdin():
		t.Version = listing.VersionOf(filepath.Base(s.Text))
	case opts.Stdin == nil:
		err = fault.Usage("there is no source").WithHint("give a path, a URL, a release or a reader")
	default:
		t.Name, t.stdin = "stdin", opts.Stdin
	}
	return Offer{Tarballs: []*Tarball{t}}, err
}

// remoteTarball returns the tarball at address. The user's headers are sent
// only if address has the same origin as trusted.
func remoteTarball(address, trusted *url.URL, network archive.URLOptions) *Tarball {
	fileName := path.Base(address.Path)
	return &Tarball{
		Kind: URL, Name: fetch.Redact(address), FileName: fileName, Version: listing.VersionOf(fileName),
		Trusted: trusted, url: address, network: network,
	}
}

func (s Source) resolveRelease(ctx context.Context, opts Options) (Offer, error) {
	platform, err := listing.ParsePlatform(opts.Platform)
	if err != nil {
		return Offer{}, err
	}
	query := opts.Query
	query.Spec = cmp.Or(query.Spec, s.Spec)
	client := NewClient(opts.Network)
	defer client.Close()
	releases, err := query.Find(ctx, client, platform)
	if err != nil {
		return Offer{}, err
	}
	release := &releases[0]
	offer := Offer{Unserved: release.Unserved}
	if err := opts.checkBuilt(offer.Unserved); err != nil {
		return Offer{}, err
	}
	served := text.Without(query.Selection.Targets, offer.Unserved)
	if len(offer.Unserved) > 0 {
		query.Warn(fmt.Sprintf("this release has no tarball for this machine's %s; keep programs to %s with HIP_VISIBLE_DEVICES, "+
			`whose value "rocm-prune doctor" gives`, strings.Join(offer.Unserved, ", "), strings.Join(served, ", ")))
	}
	for _, listed := range append([]listing.Tarball{release.Tarball}, release.Larger...) {
		t := remoteTarball(listed.URL, listed.Listing, opts.Network)
		t.Kind, t.Listed, t.families = Release, &listed, release.Families
		offer.Tarballs = append(offer.Tarballs, t)
	}
	offer.narrowToDigest(ctx, opts)
	if query.Tarball == "" && release.Family == listing.Multiarch {
		offer.Tarballs[0].Saving = savingWithoutIntegrated(&query, release.Families, served)
	}
	return offer, nil
}

// narrowToDigest reduces the offer to the tarball whose published digest equals
// --sha256, if there is one. It checks only the smallest and the multiarch
// tarball.
func (o *Offer) narrowToDigest(ctx context.Context, opts Options) {
	for i, t := range o.Tarballs {
		if opts.SHA256 == "" || i > 0 && t.Listed.Family != listing.Multiarch {
			continue
		}
		// A digest that cannot be read does no harm here, since --sha256 is checked in its place.
		if offered, _ := t.OfferedSHA256(ctx); offered == opts.SHA256 {
			o.Tarballs = []*Tarball{t}
			return
		}
	}
}

// NewClient returns a client with the options of a download, for a listing or an index.
func NewClient(network archive.URLOptions) *fetch.Client {
	network.Connections = 1
	return fetch.NewClient(network)
}

// unbuilt returns the detected GPUs that no release serves, as far as the rules know.
func (opts *Options) unbuilt() (targets []string) {
	for _, request := range opts.Query.Selection.Requests {
		if request.Detected && !opts.Query.AllowUnknown && slices.Contains(opts.Query.Rules.Unbuilt, request.Name) {
			targets = append(targets, request.Name)
		}
	}
	return targets
}

// checkBuilt refuses a download that would serve none of the detected GPUs.
func (opts *Options) checkBuilt(unserved []string) error {
	servesMachine := slices.ContainsFunc(opts.Query.Selection.Requests, func(r rules.Request) bool { return r.Detected && !slices.Contains(unserved, r.Name) })
	if len(unserved) == 0 || servesMachine || opts.AllowMissing {
		return nil
	}
	return fault.Unfit("AMD does not build ROCm for this machine's %s, as far as is known", strings.Join(unserved, ", ")).
		WithHint("name a compatible target with -t or HSA_OVERRIDE_GFX_VERSION; for a new GPU, add --allow-unknown")
}

// savingWithoutIntegrated returns advice on using -t to get a smaller tarball,
// if the multiarch tarball was chosen only because of a detected integrated
// GPU. Otherwise it returns "".
func savingWithoutIntegrated(query *listing.Query, families, served []string) string {
	var integrated []string
	for _, request := range query.Selection.Requests {
		if request.Detected && slices.Contains(served, request.Name) && slices.Contains(query.Rules.Families["igpu-all"], request.Name) {
			integrated = append(integrated, request.Name)
		}
	}
	others := text.Without(served, integrated)
	smaller := listing.TarballFor(query.Rules, families, others...)
	if len(integrated) == 0 || len(others) == 0 || smaller == "" {
		return ""
	}
	return fmt.Sprintf("only the integrated %s makes this take the multiarch tarball; -t %s would take %s, which saves about three quarters of the download",
		strings.Join(integrated, ", "), strings.Join(others, ","), smaller)
}
