package listing

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Wheel is one published file of a package.
type Wheel struct {
	Package  string   // such as rocm-sdk-device-gfx1151
	FileName string   // such as rocm_sdk_core-10.1.0-py3-none-linux_x86_64.whl
	URL      *url.URL // with the mirror's credentials and query; nil in a folder
	Path     string   // empty on an index

	build    build
	revision [2]int // N of ".postN", and the build tag; both are raised when one wheel is published again
}

// String returns the wheel's path, or its URL without secrets.
func (w Wheel) String() string {
	if w.URL == nil {
		return w.Path
	}
	return fetch.Redact(w.URL)
}

// A build is a version for one platform.
type build struct {
	version  version
	platform string
}

// wheelName matches PACKAGE-VERSION[.postN][+LOCAL][-BUILD]-PYTHON-ABI-PLATFORM.whl in lower case.
var wheelName = regexp.MustCompile(
	`^([\w.]+)-([0-9a-z.]+?)(?:\.post(\d{1,9}))?(\+[0-9a-z.]+)?(?:-(\d{1,9})\w*)?` +
		`-[\w.]+-[\w.]+-([\w.]*linux[\w.]*_x86_64|win_amd64)\.whl$`)

// parseWheelName parses the file name of a wheel. It returns false for other
// files, and for a version or platform that ROCm does not have.
func parseWheelName(fileName string) (Wheel, bool) {
	groups := wheelName.FindStringSubmatch(strings.ToLower(fileName))
	if groups == nil {
		return Wheel{}, false
	}
	name, public, post, local, buildTag, platformTag := groups[1], groups[2], groups[3], groups[4], groups[5], groups[6]
	v, ok := parseVersion(public + local)
	w := Wheel{Package: rules.PackageName(name), FileName: fileName, build: build{v, "linux"}}
	if platformTag == "win_amd64" {
		w.build.platform = "windows"
	}
	for i, number := range []string{post, buildTag} {
		if n, err := strconv.Atoi(number); err == nil {
			w.revision[i] = n + 1 // .post0 comes after none
		}
	}
	return w, ok
}

// A wheelSet holds the wheels of an index or a folder, by build and package.
type wheelSet map[build]map[string]Wheel

// add adds a wheel, unless the set has the same or a later revision of it.
func (s wheelSet) add(w Wheel) {
	if s[w.build] == nil {
		s[w.build] = map[string]Wheel{}
	}
	if old, ok := s[w.build][w.Package]; !ok || slices.Compare(w.revision[:], old.revision[:]) > 0 {
		s[w.build][w.Package] = w
	}
}

func (s wheelSet) has(b build, name string) bool {
	_, ok := s[b][name]
	return ok
}

// versions returns the versions that have any wheel for a platform, newest first.
func (s wheelSet) versions(platform string) (versions []version) {
	for b := range s {
		if b.platform == platform {
			versions = append(versions, b.version)
		}
	}
	slices.SortFunc(versions, newerFirst)
	return versions
}

// targets returns the targets that have a wheel in a build.
func (s wheelSet) targets(b build, names rules.Wheels) []string {
	return targetsOf(slices.Collect(maps.Keys(s[b])), names)
}

// targetsOf returns the targets of the device packages among packages, in order.
func targetsOf(packages []string, names rules.Wheels) (targets []string) {
	for _, name := range packages {
		if target := names.TargetOf(name); target != "" {
			targets = append(targets, target)
		}
	}
	return rules.SortTargets(targets)
}

func newerFirst(a, b version) int { return cmp.Or(b.Compare(a), strings.Compare(b.text, a.text)) }
