package bundle

import (
	"path"
	"regexp"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A closure knows, from the rules, which files go with the libraries included so
// far, beyond those that import tables name.
type closure struct {
	rules  *rules.Rules
	filter *rules.Filter

	sample    *loader.Object  // one that was included, to tell the platform
	libraries map[string]bool // by loader.LibraryName
	stores    map[string]bool
	packs     map[string]bool
	opened    []string
}

func newClosure(rs *rules.Rules, filter *rules.Filter) closure {
	return closure{rules: rs, filter: filter, libraries: map[string]bool{}, stores: map[string]bool{}, packs: map[string]bool{}}
}

func (c *closure) include(name string, o *loader.Object) {
	if !isLibraryFile(name) {
		return
	}
	c.sample, c.libraries[loader.LibraryName(name)] = o, true
	for key, store := range c.rules.Stores {
		c.stores[key] = c.stores[key] || loader.IsOneOf(name, store.Libraries)
	}
	for kind, pack := range c.rules.Packs {
		c.packs[kind] = c.packs[kind] || loader.IsOneOf(name, pack.Libraries)
	}
	for opener, opened := range c.rules.Libraries.Opens {
		if loader.IsOneOf(name, []string{opener}) {
			c.opened = append(c.opened, opened...)
		}
	}
}

// wants reports whether a path of ROCm is data of an included library, or is
// named by --keep.
func (c *closure) wants(name string) bool {
	v := c.filter.Judge(name)
	if v.Store == rules.PackStore && v.Reason != rules.ReasonKeep {
		// A pack of a kind that the rules lack may be anyone's.
		_, known := c.rules.Packs[rules.PackKind(name)]
		return v.Keep && (c.packs[rules.PackKind(name)] || !known && c.sample != nil)
	}
	return v.Keep && (v.Reason == rules.ReasonKeep || c.stores[v.Store])
}

// opens reports whether an included library opens the one at a path at run time.
func (c *closure) opens(name string) bool {
	dir := tree.Dir(name)
	return (dir == "lib" || dir == "bin") && isLibraryFile(name) && loader.IsOneOf(name, c.opened)
}

var (
	libraryFile = regexp.MustCompile(`(?i)\.(dll|so(\.[^/]*)?)$`)
	licenceFile = regexp.MustCompile(`(?i)^(|(.*/)?share/(doc|licenses)/([^/]+/)*)[^/]*(licen[cs]e|copying|notice|copyright)[^/]*$`)
	docPackage  = regexp.MustCompile(`share/(?:doc|licenses)/([^/]+)/`)
)

func isLibraryFile(name string) bool { return libraryFile.MatchString(name) }

// wantsLicence reports whether a path is a licence that may concern the bundle.
// Packages are not always named for their libraries, so one is left out only if
// it is plainly that of an absent library.
func (c *closure) wantsLicence(name string, absent map[string]bool) bool {
	if !licenceFile.MatchString(name) {
		return false
	}
	groups := docPackage.FindStringSubmatch(name)
	if groups == nil {
		return true
	}
	whole := strings.ToLower(path.Base(groups[1]))
	first, _, _ := strings.Cut(whole, "-")
	return c.libraries[whole] || c.libraries[first] || !absent[whole] && !absent[first]
}
