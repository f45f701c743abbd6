package rules

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A target is a major version and two hex digits. Majors run from 6 to 9 and on
// from 10, so the first digit gives the length: gfx90a68 and gfx110060 can be
// split without a list of targets, and a target never heard of is still found.
const (
	targetPattern  = `gfx(?:[6-9]|[1-5][0-9])[0-9][0-9a-f]`
	variantPattern = `(?:[-:_](?:xnack|sramecc)[-+p_]?|[-_]strict|v[0-9]|(?:-[a-z][0-9])+)*`
)

// A matcher is one compiled pattern of a store.
type matcher struct {
	store   string
	pattern *regexp.Regexp
	target  int // the group that captures it
}

func (r *Rules) compileStores() error {
	r.storeOf = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(r.Stores)) {
		if err := checkEncoding(slices.Concat(r.Stores[name].Dirs, r.Stores[name].Owned)); err != nil {
			return fmt.Errorf("store %q: %w", name, err)
		}
		for _, dir := range r.Stores[name].Dirs {
			r.storeOf[cleanPattern(dir)] = name
		}
		for _, owned := range r.Stores[name].Owned {
			before, after, _ := strings.Cut(owned, "{target}")
			if strings.Count(owned, "{target}") != 1 {
				return fmt.Errorf("store %q: the pattern %q must hold {target} once", name, owned)
			}
			if len(r.matchers) == maxItems || len(owned) > maxPatternSize {
				return fmt.Errorf("store %q: past the limit of %d patterns of %d bytes", name, maxItems, maxPatternSize)
			}
			pattern, err := regexp.Compile(`^(?s:` + before + `(?P<target>` + targetPattern + `)` + variantPattern + after + `)$`)
			if err != nil || pattern.SubexpIndex("target") < 0 {
				return fmt.Errorf("store %q: the pattern %q is not a valid regular expression", name, owned)
			}
			r.matchers = append(r.matchers, matcher{name, pattern, pattern.SubexpIndex("target")})
		}
	}
	return nil
}

// A Class says where a path belongs. The zero Class is that of a common file.
type Class struct {
	Store  string
	Target string // empty if all targets share the path
}

// Classify returns the class of a path relative to ROCm's root.
func (r *Rules) Classify(name string) Class {
	if strings.Contains(name, "gfx") { // spares most paths the patterns
		for _, m := range r.matchers {
			if groups := m.pattern.FindStringSubmatch(name); groups != nil && groups[m.target] != "" {
				return Class{m.store, strings.Clone(groups[m.target])}
			}
		}
	}
	for dir := name; dir != ""; dir = dir[:max(0, strings.LastIndexByte(dir, '/'))] {
		if store, ok := r.storeOf[dir]; ok {
			return Class{Store: store}
		}
	}
	return Class{}
}

// PackStore is the store of the directory .kpack.
const PackStore = "kpack"

// PackKind returns the key under Packs of a file such as blas_lib_gfx942.kpack.
func PackKind(name string) string {
	kind, _, _ := strings.Cut(path.Base(name), "_")
	return kind
}
