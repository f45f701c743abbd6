package bundle

import (
	"maps"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A closure knows, from the rules, which files go with the libraries included so
// far, beyond those that the libraries name themselves.
type closure struct {
	rules  *rules.Rules
	filter *rules.Filter

	sample       *object.Object  // one that was included, to tell the platform
	libraries    map[string]bool // by loader.LibraryName
	stores       map[string]bool
	packs        map[string]bool
	packSearches []loader.PackSearch
	openings     []opening
}

// An opening is a library of the bundle, and what the rules say that it opens.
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

// wants reports whether a path of ROCm is data of an included library, or is named by
// --keep. Whether --drop takes it is another question.
func (c *closure) wants(name string) bool {
	v := c.filter.Judge(name)
	switch {
	case v.Reason == rules.ReasonKeep:
		return true
	case !v.Keep && v.Reason != rules.ReasonDrop, v.Target != "" && !c.filter.Selects(v.Target):
		return false
	case v.Store == rules.PackStore:
		// A pack of a kind that the rules lack may be anyone's.
		_, known := c.rules.Packs[rules.PackKind(name)]
		return c.packs[rules.PackKind(name)] || !known && c.sample != nil ||
			slices.ContainsFunc(c.packSearches, func(s loader.PackSearch) bool { return s.Takes(name) })
	case c.filter.Policy().Selection.IsNone() && c.hasKernels(v.Store):
		return false
	default:
		return c.stores[v.Store] && (v.Target != "" || !c.isGuest(name, v.Store))
	}
}

// isGuest reports whether a path in a store's directory belongs to another component
// than that directory, as the Python module in lib/hipblaslt/rocisa does.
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

// opener returns the included library that, by the rules, opens one of that name, or "".
func (c *closure) opener(name string) string {
	for _, o := range c.openings {
		if loader.IsOneOf(name, o.opened) {
			return o.opener
		}
	}
	return ""
}
