package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
)

// A listed is what a release's listing says of one of its tarballs.
type listed struct {
	listing.Tarball
	families []string // of all tarballs of the release
	saving   string   // advice on how to get a smaller tarball; usually empty
	sha256   *string  // cached by publishedSHA256; nil before the first call
}

// findTarballs looks a release up, and offers each of its tarballs that has the wanted targets.
func (s Source) findTarballs(ctx context.Context, opts Options) (Offer, error) {
	platform, err := listing.ParsePlatform(opts.Platform)
	if err != nil {
		return nil, err
	}
	query := opts.Query
	query.Spec = cmp.Or(query.Spec, s.Spec)
	client := newClient(opts.Network)
	defer client.Close()
	releases, err := query.Find(ctx, client, platform)
	if err != nil {
		return nil, err
	}
	release := &releases[0]
	if err := opts.acceptUnserved(release.Unserved, "tarball"); err != nil {
		return nil, err
	}

	var offer Offer
	for _, tarball := range append([]listing.Tarball{release.Tarball}, release.Larger...) {
		in := urlInput(tarball.URL, tarball.Listing, opts.Network)
		in.Kind, in.Unserved = Release, release.Unserved
		in.listed = &listed{Tarball: tarball, families: release.Families}
		in.found = s.describeFound(in, opts)
		offer = append(offer, in)
	}
	offer = offer.narrowToDigest(ctx, opts)
	if query.Tarball == "" && release.Family == listing.Multiarch {
		served := text.Without(query.Selection.Targets, release.Unserved)
		offer[0].listed.saving = savingWithoutIntegrated(&query, release.Families, served)
	}
	return offer, nil
}

func (s Source) describeFound(in *Input, opts Options) string {
	if s.IsChannel() && opts.Query.Spec == nil {
		return fmt.Sprintf("%s is %s: %s", strings.TrimSpace(s.Text), in.Version, in.Name)
	}
	return fmt.Sprintf("ROCm %s is at %s", in.Version, in.Name)
}

// narrowToDigest reduces the offer to the tarball whose published digest equals --sha256, if there is
// one. It checks only the smallest and the multiarch tarball.
func (o Offer) narrowToDigest(ctx context.Context, opts Options) Offer {
	if opts.SHA256 == "" {
		return o
	}
	for _, in := range o.OnAShelf() {
		// A digest that cannot be read does no harm here, since --sha256 is checked in its place.
		if published, _ := in.publishedSHA256(ctx, opts.Network); published == opts.SHA256 {
			return Offer{in}
		}
	}
	return o
}

// publishedSHA256 returns the digest that a release's listing has beside the tarball, or "".
func (in *Input) publishedSHA256(ctx context.Context, network archive.URLOptions) (string, error) {
	if in.listed == nil {
		return "", nil
	}
	if in.listed.sha256 == nil {
		client := newClient(network)
		defer client.Close()
		client.Trust(in.trusted)
		digest, err := in.listed.ReadDigest(ctx, client)
		if err != nil {
			return "", err
		}
		in.listed.sha256 = &digest
	}
	return *in.listed.sha256, nil
}

// Announce tells the user which version a release has turned out to be, and why this input of it is read.
// The caller may add remarks of its own. For other sources it says nothing.
func (w *Way) Announce(remarks ...string) {
	if w.found == "" {
		return
	}
	if why := w.whyThisTarball(); why != "" {
		remarks = append(remarks, why)
	}
	if len(remarks) == 0 {
		w.opts.Note(w.found)
	} else {
		w.opts.Note(w.found + " (" + strings.Join(remarks, "; ") + ")")
	}
	if w.listed != nil && w.listed.saving != "" && w.Index == nil {
		w.opts.Warn(w.listed.saving)
	}
}

func (w *Way) whyThisTarball() string {
	if w.listed == nil || w.opts.Query.Tarball != "" {
		return ""
	}
	selection := w.opts.Query.Selection
	switch family := w.listed.Family; {
	case family == listing.Multiarch && w.Index != nil:
		return "an index of this tarball lets the run skip what it does not need"
	case family == listing.Multiarch:
		return ""
	case !selection.All && len(selection.Targets) == 0:
		return "no target's files are wanted, so the small " + family + " tarball is enough"
	default:
		return "the " + family + " tarball has all the targets"
	}
}

// Explain adds a hint to err if a listed tarball turns out to be missing, or to have the wrong digest.
func (in *Input) Explain(err error) error {
	t := in.listed
	wrong, isWrong := errors.AsType[*archive.DigestError](err)
	switch {
	case t == nil:
		return err
	case isWrong && t.sha256 != nil && wrong.Want == *t.sha256:
		return fault.Failed("%s does not match the digest in its listing: %v", in.Name, wrong).
			WithHint("run again; if it fails again, the mirror is damaged or is being updated")
	case isWrong && t.Family != listing.Multiarch && slices.Contains(t.families, listing.Multiarch):
		return fault.Failed("%v; that is the %s tarball of %s", wrong, t.Family, in.Version).Matching(wrong).
			WithHint("a digest that a project publishes is usually that of the multiarch tarball: " +
				"add --tarball multiarch")
	case fetch.IsMissing(err):
		return fault.New(listing.ErrNotPublished, "the %s tarball of %s is listed, but not published: %w",
			t.Family, in.Version, err).
			WithHint(`--tarball can be one of: %s; "rocm-prune releases" lists other versions`,
				strings.Join(t.families, ", "))
	}
	return err
}
