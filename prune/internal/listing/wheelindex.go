package listing

import (
	"context"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A packageIndex is a server with a page of links for each Python package.
type packageIndex struct {
	client *fetch.Client
	base   *url.URL
}

// readIndex fetches the pages of the packages that the query may need, in parallel.
func (q *Query) readIndex(ctx context.Context, client *fetch.Client, base *url.URL) (wheelSet, error) {
	client.Trust(base)
	index := packageIndex{client, base}
	targets, err := q.targetsToLookUp(ctx, index)
	if err != nil {
		return nil, cannotList(err)
	}
	names := q.packages(targets)
	pages := make([][]Wheel, len(names))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(fetch.DefaultConnections)
	for i, name := range names {
		group.Go(func() (err error) {
			pages[i], err = index.wheels(groupCtx, name)
			if fetch.IsMissing(err) && name != q.Rules.Wheels.Core {
				return nil // no version has this package
			}
			return err
		})
	}
	if err := group.Wait(); fetch.IsMissing(err) {
		return nil, fault.Failed("cannot list the wheels: %w", err).
			WithHint("check the mirror and your access to it; with --wheels, --mirror and ROCM_PRUNE_MIRROR " +
				"name a package index, and not a folder of tarballs")
	} else if err != nil {
		return nil, cannotList(err)
	}
	published := wheelSet{}
	for _, w := range slices.Concat(pages...) {
		published.add(w)
	}
	return published, nil
}

// targetsToLookUp returns the selected targets. For "all", the index's front
// page tells them, so that a GPU newer than the rules is among them.
func (q *Query) targetsToLookUp(ctx context.Context, index packageIndex) ([]string, error) {
	if !q.wantsAllTargets() {
		return q.Selection.Targets, nil
	}
	links, _, err := index.links(ctx, "")
	if err != nil && !fetch.IsMissing(err) {
		return nil, err
	}
	var packages []string
	for _, link := range links {
		packages = append(packages, rules.PackageName(path.Base(strings.TrimSuffix(link.Path, indexPage))))
	}
	targets := targetsOf(packages, q.Rules.Wheels)
	switch {
	case len(targets) > maxPages:
		return nil, fault.Failed("%s is past the limit of %d targets", fetch.Redact(index.base), maxPages)
	case len(targets) == 0: // pip never reads the front page, so a mirror may lack it
		return q.Rules.TargetNames(), nil
	}
	return targets, nil
}

// indexPage is the file that a server shows for a folder.
const indexPage = "index.html"

// links returns the links on a package's page, or on the front page for "". It
// also returns the page's URL after redirects.
func (x packageIndex) links(ctx context.Context, name string) ([]*url.URL, *url.URL, error) {
	u := *x.base
	u.Path = strings.TrimSuffix(u.Path, indexPage)
	u.RawPath = strings.TrimSuffix(u.RawPath, indexPage)
	u.Path = "/" + strings.TrimPrefix(u.Path, "/")
	data, location, err := readPage(ctx, x.client, u.JoinPath(name+"/"), maxListingSize)
	if err != nil {
		return nil, nil, err
	}
	return linksIn(data, location), location, nil
}

// wheels returns the wheels on a package's page.
func (x packageIndex) wheels(ctx context.Context, name string) (wheels []Wheel, err error) {
	links, location, err := x.links(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, link := range links {
		w, ok := parseWheelName(path.Base(link.Path))
		if !ok || w.Package != name {
			continue
		}
		if err := fetch.CheckStaysSecure(location, link); err != nil {
			return nil, fault.Failed("%s: %w", fetch.Redact(location), err)
		}
		link.Fragment = ""
		escapePlus(link)
		inheritAccess(link, x.base)
		w.URL = link
		wheels = append(wheels, w)
	}
	return wheels, nil
}

// readFolder returns ROCm's wheels in a folder, and in those of its folders that
// are named for a package.
func (q *Query) readFolder(top string) (wheelSet, error) {
	published := wheelSet{}
	for folders := []string{top}; len(folders) > 0; folders = folders[1:] {
		entries, err := os.ReadDir(folders[0])
		if err != nil {
			return nil, fault.Failed("cannot list the wheels: %w", err)
		}
		for _, entry := range entries {
			entryPath := filepath.Join(folders[0], entry.Name())
			// Some tools save a download under its name in the link.
			w, isWheel := parseWheelName(strings.ReplaceAll(entry.Name(), "%2B", "+"))
			switch {
			case isWheel && q.isPackage(w.Package):
				w.Path = entryPath
				published.add(w)
			case folders[0] == top && !entry.Type().IsRegular() && q.isPackage(rules.PackageName(entry.Name())):
				folders = append(folders, entryPath)
			}
		}
	}
	return published, nil
}
