package main

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/prune"
)

// The Action's input "cache" keeps a shelf of indexes in GitHub's cache. A
// cache entry cannot be changed, so each tarball has its own key. One step of
// action.yml outputs the keys to restore, and the install step outputs the key
// to save.

// actionShelf is the directory that action.yml restores and saves.
func actionShelf() string {
	return filepath.Join(os.Getenv("RUNNER_TEMP"), "rocm-prune-shelf") + string(os.PathSeparator)
}

// applyActionCache sets --index to the Action's shelf, if the input "cache" is
// true.
func applyActionCache(o *prune.Options) error {
	value := actionInput("cache")
	isAsked, err := strconv.ParseBool(cmp.Or(strings.ToLower(value), "false"))
	switch {
	case err != nil:
		return fault.Usage("the input cache is %q", value).WithHint("it takes true or false")
	case isAsked && o.Index != "":
		return fault.Usage("the input cache does not go with an index").WithHint("leave one out")
	case isAsked && o.Wheels:
		return fault.Usage("the input cache does not go with wheels").WithHint("leave out cache: wheels need no index")
	case isAsked:
		o.Index = actionShelf()
	}
	return nil
}

var unfitForAKey = regexp.MustCompile(`[^A-Za-z0-9._+-]`)

// cacheKey returns the cache key of the tarball at a path or URL. The key ends
// in a slash, because GitHub also matches keys by prefix.
func cacheKey(source string) string {
	const longest = 400
	name := unfitForAKey.ReplaceAllString(tarballName(source), "_")
	return "rocm-prune-index/" + name[:min(len(name), longest)] + "/"
}

func tarballName(source string) string {
	if u, err := fetch.ParseURL(source); err == nil {
		return path.Base(u.Path)
	}
	return filepath.Base(source)
}

// tellCacheKeys looks up the release, and writes two step outputs: the cache
// key of its tarball, and the key of the multiarch tarball, whose index serves
// any targets.
func tellCacheKeys(ctx context.Context, o *prune.Options) error {
	if o.Index != actionShelf() {
		return nil
	}
	quiet := *o
	quiet.OnMessage = nil // the install step prints the same messages
	tarballs, err := prune.Tarballs(ctx, quiet)
	if err != nil {
		return err
	}
	return appendLines("GITHUB_OUTPUT", []string{"key=" + cacheKey(tarballs[0]), "other-key=" + cacheKey(tarballs[len(tarballs)-1])})
}

// newCacheKey returns the key under which to save the shelf, or "" if the run has added nothing to it.
func newCacheKey(o *prune.Options, r *prune.Report) string {
	_, err := os.Stat(filepath.Join(actionShelf(), tarballName(r.Source)+".index"))
	if o.Index != actionShelf() || r.Indexed || r.UpToDate || err != nil {
		return ""
	}
	return cacheKey(r.Source)
}
