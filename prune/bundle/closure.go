package bundle

import (
	"maps"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A closure tracks the libraries included so far, and tells from the rules which other files they
// need at run time: kernels, packs, and libraries that they open but do not link to.
type closure struct {
	rules  *rules.Rules
	filter *rules.Filter

	sample       *object.Object  // any included library; it shows the bundle's platform
	libraries    map[string]bool // the included libraries, by loader.LibraryName
	stores       map[string]bool
	packs        map[string]bool
	packSearches []loader.PackSearch
	openings     []opening
}

// An opening pairs a library of the bundle with the libraries that, by the rules, it opens at run
// time.
type opening struct {
	opener string
	opened []string
}

func newClosure(rs *rules.Rules, filter *rules.Filter) *closure {
	return &closure{rules: rs, filter: filter, libraries: map[string]bool{}, stores: map[string]bool{}, packs: map[string]bool{}}
}

func (c *closure) include(name string, o *object.Object) {
	searches, _ := loader.PackSearches(o, name) // damage is for the check to report
	c.packSearches = append(c.packSearches, searches...)
	if !loader.IsLibraryFile(name) {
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
			c.openings = append(c.openings, opening{name, opened})
		}
	}
}

// wants reports whether a path of ROCm is data of an included library, or is named by --keep. It
// ignores --drop, which the caller tests with drops.
func (c *closure) wants(name string) bool {
	v := c.filter.Judge(name)
	switch {
	case v.Reason == rules.ReasonKeep:
		return true
	case !v.Keep && v.Reason != rules.ReasonDrop, v.Target != "" && !c.filter.Selects(v.Target):
		return false
	case v.Store == rules.PackStore:
		// If the rules do not know a pack's kind, any included library may need the pack.
		_, known := c.rules.Packs[rules.PackKind(name)]
		return c.packs[rules.PackKind(name)] || !known && c.sample != nil ||
			slices.ContainsFunc(c.packSearches, func(s loader.PackSearch) bool { return s.Takes(name) })
	case c.filter.Policy().Selection.IsNone() && c.hasKernels(v.Store):
		return false
	default:
		return c.stores[v.Store] && (v.Target != "" || !c.isGuest(name, v.Store))
	}
}

// isGuest reports whether a path lies in a store's directory but belongs to a different component,
// as the Python module in lib/hipblaslt/rocisa does.
func (c *closure) isGuest(name, store string) bool {
	return slices.ContainsFunc(c.rules.Stores[store].Dirs, func(dir string) bool {
		hosts := c.rules.ComponentsOf(dir)
		return strings.HasPrefix(name, dir+"/") && len(hosts) > 0 && !slices.Equal(hosts, c.rules.ComponentsOf(name))
	})
}

func (c *closure) drops(name string) bool { return c.filter.Judge(name).Reason == rules.ReasonDrop }

func (c *closure) hasKernels(store string) bool { return len(c.rules.Stores[store].Owned) > 0 }

// droppedStores returns the stores of included libraries that the user has left out as a whole.
func (c *closure) droppedStores(names []string) (stores []string) {
	hasDropped, hasKept := map[string]bool{}, map[string]bool{}
	for _, name := range names {
		if v := c.filter.Judge(name); v.Reason == rules.ReasonDrop {
			hasDropped[v.Store] = true
		} else if v.Keep && v.Target != "" {
			hasKept[v.Store] = true
		}
	}
	for _, store := range slices.Sorted(maps.Keys(c.stores)) {
		isDropped := hasDropped[store] || c.filter.Policy().Selection.IsNone() || slices.ContainsFunc(c.rules.Stores[store].Dirs, c.drops)
		if c.stores[store] && c.hasKernels(store) && isDropped && !hasKept[store] {
			stores = append(stores, store)
		}
	}
	return stores
}

// opener returns the included library that, by the rules, opens the library name at run time, or
// "".
func (c *closure) opener(name string) string {
	for _, o := range c.openings {
		if loader.IsOneOf(name, o.opened) {
			return o.opener
		}
	}
	return ""
}
