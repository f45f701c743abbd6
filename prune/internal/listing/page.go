package listing

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"html"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// A Tarball is one published file.
type Tarball struct {
	Version  version
	Platform string
	Family   string // multiarch, or a name such as gfx110X-all
	URL      *url.URL
	Listing  *url.URL
	Digest   *url.URL  // the URL of its .sha256 file; nil if the listing has none
	Size     int64     // zero if the listing does not say
	Modified time.Time // zero if the listing does not say
}

// Multiarch is the Family of the tarball that has all targets.
const Multiarch = "multiarch"

// The patterns match today's tarball names, and the names that AMD has
// proposed. In the proposed form, the multiarch tarball has no family part.
const (
	versionPattern = `(?P<version>\d[0-9A-Za-z.+]{1,120})`
	namePattern    = `(?:therock-dist-(?P<platform>linux|windows)-(?P<family>[0-9A-Za-z-]{1,60})-` + versionPattern +
		`|rocm-sdk-(?:(?P<family>gfx[0-9A-Za-z-]{1,57})-)?` + versionPattern + `-(?P<platform>linux|windows))\.tar\.gz`
)

// digestSuffix ends the name of the file that holds a tarball's SHA-256.
const digestSuffix = ".sha256"

var (
	wholeName    = regexp.MustCompile(`^` + namePattern + `$`)
	nameInText   = regexp.MustCompile(namePattern + `(\.?\w)*`)
	linkInPage   = regexp.MustCompile(`(?i)\bhref\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))`)
	scriptInPage = regexp.MustCompile(`\b(?:const|let|var)\s+files\s*=`)
)

// parseName parses the file name of a tarball. It returns false for test
// tarballs and other files.
func parseName(name string) (Tarball, bool) {
	match := wholeName.FindStringSubmatchIndex(name)
	if match == nil {
		return Tarball{}, false
	}
	part := func(group string) string { return string(wholeName.ExpandString(nil, "$"+group, name, match)) }
	family := cmp.Or(part("family"), Multiarch)
	v, ok := parseVersion(strings.ToLower(part("version")))
	return Tarball{Version: v, Platform: part("platform"), Family: family}, ok && !strings.Contains(family+"-", "-tests-")
}

// A page is one reply of a listing.
type page struct {
	location *url.URL
	tarballs []Tarball
	digests  []*url.URL
	next     url.Values // the query for the next page; nil on the last page
}

// parsePage reads any of the three forms: S3's XML, the script array of AMD's
// indexes, and plain links.
func parsePage(data []byte, location *url.URL) (*page, error) {
	p := &page{location: location}
	if bytes.Contains(data[:min(len(data), 1024)], []byte("<ListBucketResult")) {
		return p, p.readBucket(data)
	}
	if at := scriptInPage.FindIndex(data); at != nil && p.readScript(data[at[1]:]) {
		return p, nil
	}
	for _, link := range linksIn(data, location) {
		p.add(link, 0, time.Time{})
	}
	if len(p.tarballs) == 0 {
		for _, name := range nameInText.FindAll(data, -1) {
			p.add(p.beside(string(name)), 0, time.Time{})
		}
	}
	return p, nil
}

// linksIn returns the links of the HTML page at location.
func linksIn(data []byte, location *url.URL) (links []*url.URL) {
	for _, groups := range linkInPage.FindAllSubmatch(data, -1) {
		link, err := location.Parse(html.UnescapeString(string(bytes.Join(groups[1:], nil))))
		if err != nil || link.Host == "" {
			continue
		}
		if location.Scheme == "https" && strings.EqualFold(link.Host, location.Host) {
			link.Scheme = "https" // a server behind a TLS proxy writes its own address with http
		}
		links = append(links, link)
	}
	return links
}

// checkStaysSecure refuses an https page that leads to a tarball or digest over
// http. Skipping the link would silently select another release, or no digest.
func (p *page) checkStaysSecure() error {
	links := slices.Clone(p.digests)
	for _, t := range p.tarballs {
		links = append(links, t.URL)
	}
	for _, link := range links {
		if err := fetch.CheckStaysSecure(p.location, link); err != nil {
			return err
		}
	}
	return nil
}

func (p *page) readScript(data []byte) bool {
	var files []struct {
		Name  string
		Mtime float64
	}
	if json.NewDecoder(bytes.NewReader(data)).Decode(&files) != nil {
		return false
	}
	for _, f := range files {
		var modified time.Time
		if f.Mtime > 0 && f.Mtime < 1e11 {
			modified = time.UnixMilli(int64(f.Mtime * 1000)).UTC()
		}
		p.add(p.beside(f.Name), 0, modified)
	}
	return true
}

func (p *page) readBucket(data []byte) error {
	var bucket struct {
		IsTruncated                       bool
		NextContinuationToken, NextMarker string
		Contents                          []struct {
			Key, LastModified string
			Size              int64
		}
	}
	if err := xml.Unmarshal(data, &bucket); err != nil {
		return fmt.Errorf("its XML is not valid: %w", err)
	}
	lastKey := ""
	for _, object := range bucket.Contents {
		lastKey = object.Key
		// Keys are relative to the bucket's root, but the listing may be served
		// from a directory below the root.
		name := object.Key
		if dir, base := path.Split(name); strings.HasSuffix(p.location.Path, "/"+dir) {
			name = base
		}
		modified, _ := time.Parse(time.RFC3339, object.LastModified) // zero if it is absent
		p.add(p.beside(name), object.Size, modified)
	}
	if bucket.IsTruncated {
		p.next = url.Values{"marker": {cmp.Or(bucket.NextMarker, lastKey)}}
		if bucket.NextContinuationToken != "" {
			p.next = url.Values{"list-type": {"2"}, "continuation-token": {bucket.NextContinuationToken}}
		}
	}
	return nil
}

func (p *page) beside(name string) *url.URL { return p.location.ResolveReference(&url.URL{Path: name}) }

func (p *page) add(u *url.URL, size int64, modified time.Time) {
	dir, name := path.Split(u.Path)
	name, isDigest := strings.CutSuffix(name, digestSuffix)
	t, ok := parseName(name)
	// Sanitizer builds have the same names, in a directory of their own.
	if !ok || strings.Contains(dir, "-asan/") && !strings.Contains(p.location.String(), "-asan") {
		return
	}
	escapePlus(u)
	if isDigest {
		p.digests = append(p.digests, u)
		return
	}
	t.URL, t.Size, t.Modified = u, size, modified
	p.tarballs = append(p.tarballs, t)
}

// escapePlus writes a plus in u's path as %2B. S3 reads a bare plus as a space,
// and Go would leave it bare.
func escapePlus(u *url.URL) { u.RawPath = strings.ReplaceAll(u.EscapedPath(), "+", "%2B") }

// VersionOf returns the version in the name of one of TheRock's tarballs, or "".
func VersionOf(fileName string) string {
	if t, ok := parseName(fileName); ok {
		return t.Version.String()
	}
	return ""
}
