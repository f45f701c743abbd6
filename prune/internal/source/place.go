package source

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// A Place is what --index names: one index, or a shelf. A shelf is a directory or URL that holds
// NAME.index for each tarball NAME. The zero Place is none.
type Place struct {
	path    string   // empty if it is remote
	url     *url.URL // nil if it is local
	IsShelf bool
}

// ParsePlace classifies a value of --index. It fails for a malformed URL.
func ParsePlace(given string) (Place, error) {
	if fetch.IsURL(given) {
		u, err := fetch.ParseURL(given)
		return Place{url: u, IsShelf: err == nil && strings.HasSuffix(u.Path, "/")}, err
	}
	info, err := os.Stat(given)
	if err != nil && fetch.CheckHasScheme(given) != nil {
		return Place{}, fetch.CheckHasScheme(given)
	}
	endsInSlash := given != "" && os.IsPathSeparator(given[len(given)-1])
	return Place{path: given, IsShelf: endsInSlash || err == nil && info.IsDir()}, nil
}

// IsSet reports whether p is not the zero Place.
func (p Place) IsSet() bool { return p.path != "" || p.url != nil }

// IsSingle reports whether p names a single index rather than a shelf.
func (p Place) IsSingle() bool { return p.IsSet() && !p.IsShelf }

// File returns the path of a single local index, or "".
func (p Place) File() string {
	if p.IsShelf {
		return ""
	}
	return p.path
}

// String returns the place without secrets.
func (p Place) String() string {
	if p.url != nil {
		return fetch.Redact(p.url)
	}
	return p.path
}

// Repeatable returns the place as a receipt stores it, or "" for a URL that needs its secrets.
func (p Place) Repeatable() string {
	if p.url != nil {
		return fetch.WithoutSecrets(p.url)
	}
	absolute, err := osfile.Absolute(p.path)
	switch {
	case p.path == "", err != nil:
		return ""
	case p.IsShelf:
		return absolute + string(os.PathSeparator)
	}
	return absolute
}

// of returns the place of a tarball's index. On a shelf, it returns the zero
// Place if the tarball's name is not a plain file name.
func (p Place) of(tarball string) Place {
	const suffix = ".index"
	switch {
	case !p.IsShelf:
		return p
	case !filepath.IsLocal(tarball) || tarball == "." || filepath.Base(tarball) != tarball:
		return Place{}
	case p.url != nil:
		// S3 reads a bare + as a space.
		return Place{url: p.url.JoinPath(strings.ReplaceAll(url.PathEscape(tarball+suffix), "+", "%2B"))}
	}
	return Place{path: filepath.Join(p.path, tarball+suffix)}
}
