package listing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

const (
	maxListingSize = 32 << 20
	maxPages       = 1000
)

// list returns the tarballs at a base URL, newest first.
func list(ctx context.Context, client *fetch.Client, base *url.URL) ([]Tarball, error) {
	client.Trust(base)
	start := *base
	if !strings.HasSuffix(start.Path, "/") && !slices.Contains([]string{".html", ".htm", ".xml", ".txt"}, path.Ext(start.Path)) {
		start.Path, start.RawPath = start.Path+"/", ""
	}
	tarballs, err := readPages(ctx, client, start)
	if fetch.IsMissing(err) && start.RawQuery == "" {
		if inBucket := listBucket(ctx, client, start); len(inBucket) > 0 {
			tarballs, err = inBucket, nil
		}
	}
	if err != nil {
		return nil, cannotList(err)
	}

	for i, t := range tarballs {
		tarballs[i].Listing = base
		inheritAccess(t.URL, base)
		if t.Digest != nil {
			inheritAccess(t.Digest, base)
		}
	}
	return newestFirst(tarballs), nil
}

// inheritAccess passes a mirror's credentials and query, such as an access
// token, on to the URL of a file on the same server.
func inheritAccess(file, mirror *url.URL) {
	if !fetch.IsSameOrigin(file, mirror) {
		return
	}
	access := mirror.Query()
	maps.DeleteFunc(access, func(key string, _ []string) bool {
		return slices.Contains([]string{"list-type", "prefix", "delimiter", "max-keys"}, key)
	})
	file.User, file.RawQuery = mirror.User, cmp.Or(file.RawQuery, access.Encode())
}

// listBucket lists a directory of an S3 bucket, which serves no page for it.
// The bucket's root is the host, or else the first part of the path.
func listBucket(ctx context.Context, client *fetch.Client, dir url.URL) []Tarball {
	roots := []string{"/"}
	if bucket, below, _ := strings.Cut(dir.Path[1:], "/"); below != "" {
		roots = append(roots, "/"+bucket+"/")
	}
	for _, root := range roots {
		u := dir
		u.Path, u.RawPath = root, ""
		u.RawQuery = url.Values{"list-type": {"2"}, "prefix": {dir.Path[len(root):]}}.Encode()
		if tarballs, err := readPages(ctx, client, u); err == nil && len(tarballs) > 0 {
			return tarballs
		}
	}
	return nil
}

// cannotList explains a listing that could not be read. A hint about the cause,
// such as a proxy or a certificate, is worth more than the general one.
func cannotList(cause error) error {
	err := fmt.Errorf("cannot list the releases: %w", cause)
	status, isStatus := errors.AsType[*fetch.StatusError](cause)
	switch {
	case isStatus && status.Code == http.StatusUnauthorized:
		return err // the caller knows how credentials are given
	case errors.Is(cause, fetch.ErrGaveUp):
		return fault.OrHint(err, "check the network and any proxy, try again later, or give --mirror")
	}
	return fault.OrHint(err, "try again later, or give --mirror or a tarball's URL")
}

// newestFirst sorts tarballs by descending version, and drops duplicates.
func newestFirst(tarballs []Tarball) []Tarball {
	uploaded := map[string]int64{} // by version; dev builds can be ordered only by upload time
	for _, t := range tarballs {
		uploaded[t.Version.text] = max(uploaded[t.Version.text], t.Modified.UnixMilli())
	}
	order := func(a, b Tarball) int {
		v, w := a.Version, b.Version
		return cmp.Or(w.Compare(v), cmp.Compare(uploaded[w.text], uploaded[v.text]), strings.Compare(w.text, v.text),
			strings.Compare(a.Platform, b.Platform), strings.Compare(b.Family, a.Family))
	}
	slices.SortStableFunc(tarballs, order)
	return slices.CompactFunc(tarballs, func(a, b Tarball) bool { return order(a, b) == 0 })
}

// readPage fetches a page of at most limit bytes, and returns it with its URL after redirects.
func readPage(ctx context.Context, client *fetch.Client, u *url.URL, limit int64) ([]byte, *url.URL, error) {
	data, location, err := client.Page(ctx, u, limit)
	if int64(len(data)) > limit {
		return nil, nil, errors.New(fetch.Redact(u) + " is past the limit of 32 MiB for a release listing")
	}
	return data, location, err
}

func readPages(ctx context.Context, client *fetch.Client, u url.URL) ([]Tarball, error) {
	var tarballs []Tarball
	digests := map[string]*url.URL{} // by the path of the tarball
	left, asked := int64(maxListingSize), map[string]bool{}
	for !asked[u.RawQuery] && len(asked) < maxPages {
		asked[u.RawQuery] = true
		data, location, err := readPage(ctx, client, &u, left)
		if err != nil {
			return nil, err
		}
		left -= int64(len(data))
		p, err := parsePage(data, location)
		if err == nil {
			err = p.checkStaysSecure()
		}
		if err != nil {
			return nil, fault.Failed("%s: %w", fetch.Redact(&u), err)
		}
		tarballs = append(tarballs, p.tarballs...)
		for _, digest := range p.digests {
			digests[strings.TrimSuffix(digest.Path, digestSuffix)] = digest
		}
		if p.next == nil {
			for i, t := range tarballs {
				tarballs[i].Digest = digests[t.URL.Path]
			}
			return tarballs, nil
		}
		query := u.Query()
		maps.Copy(query, p.next)
		u.RawQuery = query.Encode()
	}
	return nil, fault.Failed("the pages of %s repeat, or pass the limit of %d", fetch.Redact(&u), maxPages)
}
