package source

import (
	"context"
	"errors"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
)

// A Tarball is one input that a run could read. A source directory is
// represented as a Tarball too.
type Tarball struct {
	Kind     Kind
	Name     string // for messages and receipts, and so without secrets
	FileName string // empty for a stream and a directory
	Version  string // the ROCm version; empty if it is not known

	Trusted *url.URL         // the URL whose origin may receive the user's headers; nil unless the tarball is remote
	Listed  *listing.Tarball // nil unless it is of a Release
	Saving  string           // advice on how to get a smaller tarball; usually empty

	Entries []archive.DiskEntry // set only for a Directory
	Receipt *install.Receipt    // set only for a Directory that is an install

	stdin    io.Reader
	url      *url.URL
	network  archive.URLOptions
	families []string // the families of all tarballs in its release
	opened   archive.Source

	offeredSHA256 *string // cached by OfferedSHA256; nil before the first call
}

// Installed returns the tarball that a receipt names. It cannot be opened.
func Installed(receipt *install.Receipt) *Tarball {
	t := &Tarball{Kind: Missing, Name: receipt.Source, Version: receipt.Version}
	if u, err := fetch.ParseURL(receipt.Source); err == nil {
		t.FileName = path.Base(u.Path)
	} else {
		t.FileName = filepath.Base(receipt.Source)
	}
	return t
}

// IsRemote reports whether the tarball lies on a server.
func (t *Tarball) IsRemote() bool { return t.url != nil }

// Open returns the tarball's source, which stays open until Close. It is nil for a Directory and
// for the tarball of [Installed].
func (t *Tarball) Open(ctx context.Context) (_ archive.Source, err error) {
	switch {
	case t.opened != nil, t.Kind == Directory, t.Kind == Missing:
	case t.stdin != nil:
		t.opened = archive.Stream(t.stdin)
	case t.IsRemote():
		network := t.network
		if !fetch.IsSameOrigin(t.url, t.Trusted) {
			network.Header = nil
		}
		t.opened, err = archive.OpenURL(t.url.String(), network)
	default:
		t.opened, err = archive.OpenFile(ctx, t.Name)
	}
	return t.opened, err
}

// Close closes the source and forgets the server's replies, so the next Open
// starts afresh.
func (t *Tarball) Close() {
	if t.opened != nil {
		t.opened.Close()
		t.opened = nil
	}
}

// Probe returns the tarball's size, and whether it supports byte ranges. The
// size of a stream is -1.
func (t *Tarball) Probe(ctx context.Context) (archive.Probe, error) {
	opened, err := t.Open(ctx)
	if err != nil {
		return archive.Probe{}, err
	}
	if ranged, ok := opened.(archive.RangeSource); ok {
		return ranged.Probe(ctx)
	}
	return archive.Probe{Size: -1}, nil
}

// Size returns the size of a tarball that has been opened, or -1.
func (t *Tarball) Size() int64 {
	if t.opened == nil {
		return -1
	}
	return t.opened.Size()
}

// OfferedSHA256 returns the digest that a release's listing has beside the tarball, or "".
func (t *Tarball) OfferedSHA256(ctx context.Context) (string, error) {
	if t.Listed == nil {
		return "", nil
	}
	if t.offeredSHA256 == nil {
		client := NewClient(t.network)
		defer client.Close()
		client.Trust(t.Trusted)
		digest, err := t.Listed.ReadDigest(ctx, client)
		if err != nil {
			return "", err
		}
		t.offeredSHA256 = &digest
	}
	return *t.offeredSHA256, nil
}

// Explain adds a hint to err if a listed tarball turns out to be missing, or to
// have the wrong digest.
func (t *Tarball) Explain(err error) error {
	wrong, isWrong := errors.AsType[*archive.DigestError](err)
	switch {
	case t.Listed == nil:
		return err
	case isWrong && t.offeredSHA256 != nil && wrong.Want == *t.offeredSHA256:
		return fault.Failed("%s does not match the digest in its listing: %v", t.Name, wrong).
			WithHint("run again; if it fails again, the mirror is damaged or is being updated")
	case isWrong && t.Listed.Family != listing.Multiarch && slices.Contains(t.families, listing.Multiarch):
		return fault.Failed("%v; that is the %s tarball of %s", wrong, t.Listed.Family, t.Version).Matching(wrong).
			WithHint("a digest that a project publishes is usually that of the multiarch tarball: add --tarball multiarch")
	case fetch.IsMissing(err):
		return fault.New(listing.ErrNotPublished, "the %s tarball of %s is listed, but not published: %w", t.Listed.Family, t.Version, err).
			WithHint(`--tarball can be one of: %s; "rocm-prune releases" lists other versions`, strings.Join(t.families, ", "))
	}
	return err
}
