// Package source turns what a user gives as SOURCE into something that can be read. It knows no install.
//
// There are three steps. [Parse] classifies the text. [Source.Resolve] finds the inputs that the source
// offers: one for a path, a URL or a stream, and for a release every tarball that has the wanted targets, or
// else its wheels.
// [Offer.Ways] then goes through the ways to read them, best first: by an index, by seeking, whole.
package source

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
)

// A Kind is a class of sources.
type Kind int

// The kinds.
const (
	Stream    Kind = iota // stdin, a FIFO or a device, which can be read only once
	File                  // an archive on disk
	Missing               // a path with nothing there
	Directory             // a tree on disk
	URL
	Release
	Offline // only of an Input, whose entries all come from an index and the disk
)

// A Source is what SOURCE names.
type Source struct {
	Kind Kind
	Text string        // as it was given
	Spec *listing.Spec // nil unless it is a Release
	url  *url.URL      // nil unless it is a URL
}

// Parse classifies a source. It fails for a malformed URL or release.
func Parse(given string) (s Source, err error) {
	s.Text = given
	if s.Spec, err = listing.ParseSpec(given); s.Spec != nil || err != nil {
		s.Kind = Release
		return s, err
	}
	if fetch.IsURL(given) {
		s.Kind = URL
		s.url, err = fetch.ParseURL(given)
		return s, err
	}
	switch info, err := os.Stat(given); {
	case isStream(given):
		s.Kind = Stream
	case err != nil && fetch.CheckHasScheme(given) != nil:
		return s, fetch.CheckHasScheme(given)
	case errors.Is(err, fs.ErrNotExist):
		s.Kind = Missing
	case err == nil && info.IsDir():
		s.Kind = Directory
	default:
		s.Kind = File
	}
	return s, nil
}

// IsStdin reports whether the source is the caller's reader.
func (s Source) IsStdin() bool { return s.Text == "" || s.Text == "-" }

// Pins reports whether the source is a release that matches the given version
// and no other.
func (s Source) Pins(version string) bool { return s.Kind == Release && s.Spec.Pins(version) }

// IsChannel reports whether the source is a release that moves on to newer versions.
func (s Source) IsChannel() bool { return s.Kind == Release && !s.Spec.IsExact() }

// CanBeReadAgain reports whether a later run could read the source.
func (s Source) CanBeReadAgain() bool { return s.Kind != Stream && s.Kind != Missing }

// IsSame reports whether two sources name the same thing, however each is spelt.
func (s Source) IsSame(other Source) bool {
	if s.Kind == Release && other.Kind == Release {
		return s.Spec.IsSame(other.Spec)
	}
	return s.Repeatable() != "" && s.Repeatable() == other.Repeatable()
}

// Repeatable returns the source as a receipt stores it, so that a later run
// from any directory can use it. It is "" for a stream, and for a URL with
// credentials or a query.
func (s Source) Repeatable() string {
	switch s.Kind {
	case Release:
		return text.Fold(s.Text)
	case URL:
		return fetch.WithoutSecrets(s.url)
	default:
		return RepeatablePath(s.Text)
	}
}

// RepeatablePath returns path as an absolute path, or "" for a stream.
func RepeatablePath(path string) string {
	absolute, err := osfile.Absolute(path)
	if err != nil || isStream(path) {
		return ""
	}
	return absolute
}

func isStream(path string) bool {
	return path == "" || path == "-" || path == "/dev/stdin" || osfile.IsStream(path)
}

func (s Source) missing() error {
	err := fault.Usage("cannot open %s: %w", s.Text, syscall.ENOENT)
	if strings.Trim(s.Text, "0123456789.") == "" {
		return err.WithHint("for the newest release of a line, write stable@%s", s.Text)
	}
	return err.WithHint("SOURCE is a path, a URL, or a release: stable, rc, nightly, dev, stable@7.14 or 7.14.1")
}
