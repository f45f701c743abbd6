package bundle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

var (
	licenceFile = regexp.MustCompile(`(?i)^(|(.*/)?share/(doc|licenses)/([^/]+/)*)[^/]*(licen[cs]e|copying|notice|copyright)[^/]*$`)
	docPackage  = regexp.MustCompile(`share/(?:doc|licenses)/([^/]+)/`)
)

// packageNames returns the library names that a licence's package directory may stand for:
// share/doc/miopen-hip/LICENSE gives miopen-hip and miopen. It returns nil for a licence outside
// such a directory.
func packageNames(licence string) []string {
	groups := docPackage.FindStringSubmatch(licence)
	if groups == nil {
		return nil
	}
	whole := strings.ToLower(groups[1])
	first, _, _ := strings.Cut(whole, "-")
	return []string{whole, first}
}

// wantsLicence reports whether a path is a licence file that may apply to the bundle. Packages are
// not always named after their libraries, so a licence is skipped only if its package has the name
// of a library in absent, the ROCm libraries that are not bundled.
func (c *closure) wantsLicence(name string, absent map[string]bool) bool {
	if !licenceFile.MatchString(name) {
		return false
	}
	names := packageNames(name)
	return names == nil || c.libraries[names[0]] || c.libraries[names[1]] || !absent[names[0]] && !absent[names[1]]
}

// unlicensed returns those of ROCm's libraries for which the bundle has no licence file.
func (d *draft) unlicensed(libraries []string) []string {
	var licences []string
	for _, from := range d.files {
		if licenceFile.MatchString(from.source) {
			licences = append(licences, from.source)
		}
	}
	return slices.DeleteFunc(slices.Clone(libraries), func(library string) bool {
		return slices.ContainsFunc(licences, func(licence string) bool { return d.covers(licence, d.files[library].source) })
	})
}

// covers reports whether a licence is that of a library, going by their paths in ROCm.
func (d *draft) covers(licence, library string) bool {
	names := packageNames(licence)
	if names == nil { // a licence outside a package directory covers everything beside and below it
		root, _, _ := strings.Cut(licence, "share/")
		return tree.Dir(licence) == "" || strings.HasPrefix(library, root)
	}
	plain := func(name string) string {
		return strings.TrimRight(strings.NewReplacer("-", "", "_", "").Replace(strings.TrimPrefix(name, "lib")), "0123456789")
	}
	own := strings.TrimPrefix(loader.LibraryName(library), "rocm_sysdeps_")
	if plain(own) == plain(names[0]) || plain(own) == plain(names[1]) {
		return true
	}
	// A few packages are named after their project, not after their libraries.
	projects := map[string][]string{"hip": {"amdhip64", "hiprtc*"}, "rocr": {"hsa-runtime64", "hsakmt"}, "llvm": {"llvm*", "clang*"}}
	return loader.IsOneOf(library, projects[names[1]])
}
