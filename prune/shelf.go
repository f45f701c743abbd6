package prune

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// A shelf is a directory or URL that holds NAME.index for each tarball NAME.
const indexSuffix = ".index"

// isShelf reports whether a value of --index is one, and not a single index.
func isShelf(place string) bool {
	if u, err := fetch.ParseURL(place); err == nil {
		return strings.HasSuffix(u.Path, "/")
	}
	info, err := os.Stat(place)
	return err == nil && info.IsDir() || place != "" && os.IsPathSeparator(place[len(place)-1])
}

// onShelf returns the place of a tarball's index, or "" if its name cannot be a file's.
func onShelf(shelf, tarball string) string {
	if !filepath.IsLocal(tarball) || tarball == "." || filepath.Base(tarball) != tarball {
		return ""
	}
	if u, err := fetch.ParseURL(shelf); err == nil {
		return u.JoinPath(strings.ReplaceAll(url.PathEscape(tarball+indexSuffix), "+", "%2B")).String() // S3 takes a bare + for a blank
	}
	return filepath.Join(shelf, tarball+indexSuffix)
}

// shelfHas reports whether there is a shelf, with a usable index for a tarball of that name.
func (x *namedIndex) shelfHas(ctx context.Context, tarball string) bool {
	if !x.isShelf || onShelf(x.job.opts.Index, tarball) == "" {
		return false
	}
	return x.load(ctx, onShelf(x.job.opts.Index, tarball)).index != nil
}

// putOnShelf writes an index while other runs may be writing the same, and so takes no lock.
// With no content, it only tries whether it could.
func putOnShelf(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return fault.Writing(path, err)
	}
	draft := filepath.Join(filepath.Dir(path), "."+rand.Text())
	defer os.Remove(draft) // unless it has its name by then
	err := os.WriteFile(draft, content, 0o666)
	if err == nil && content != nil {
		err = os.Rename(draft, path)
	}
	return fault.Writing(path, err)
}
