package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// A Component is a part of ROCm that can be chosen, such as "blas".
type Component struct {
	About      string   `toml:"about,omitempty" json:"about,omitempty"`
	Needs      []string `toml:"needs,omitempty" json:"needs,omitempty"`
	BuildNeeds []string `toml:"build_needs,omitempty" json:"build_needs,omitempty"`
	Names      []string `toml:"names,omitempty" json:"names,omitempty"`
	Paths      []string `toml:"paths,omitempty" json:"paths,omitempty"`
}

// claims holds the path patterns of all components. Many calls need none of
// them, so they are compiled on first use.
type claims struct {
	once  sync.Once
	globs globs // typed holds the components' names
}

func (r *Rules) componentNames() []string { return slices.Sorted(maps.Keys(r.Components)) }

func (r *Rules) patternsOf(c Component) []string {
	patterns := slices.Clone(c.Paths)
	if len(c.Names) > 0 {
		for _, place := range r.Places {
			patterns = append(patterns, strings.ReplaceAll(place, "{name}", "{"+strings.Join(c.Names, ",")+"}"))
		}
	}
	return patterns
}

func (r *Rules) validateComponents() error {
	var all []string
	for _, name := range r.componentNames() {
		c := r.Components[name]
		if items := text.SplitList([]string{name}); len(items) != 1 || items[0] != name || name == "all" {
			return fmt.Errorf("%q cannot be the name of a component", name)
		}
		for _, needed := range slices.Concat(c.Needs, c.BuildNeeds) {
			if _, ok := r.Components[needed]; !ok {
				return fmt.Errorf("component %q needs %q, which is not under [components]", name, needed)
			}
		}
		all = append(all, r.patternsOf(c)...)
		if len(all) > maxItems {
			break
		}
	}
	if err := checkPatterns(all); err != nil {
		return fmt.Errorf("the components: %w", err)
	}
	return nil
}

// ComponentsOf returns the components that claim a path relative to ROCm's
// root. Most paths have exactly one. A path that the rules do not know has
// none.
func (r *Rules) ComponentsOf(name string) (components []string) {
	if r.claims == nil { // the rules are not from Parse
		return nil
	}
	g := &r.claims.globs
	r.claims.once.Do(func() {
		g.typed = r.componentNames()
		for i, component := range g.typed {
			for _, pattern := range r.patternsOf(r.Components[component]) {
				g.add(pattern, i)
			}
		}
	})
	best := 0
	g.match(name, func(end globEnd) {
		if end.precision > best {
			best, components = end.precision, components[:0]
		}
		if end.precision == best && !slices.Contains(components, g.typed[end.pattern]) {
			components = append(components, g.typed[end.pattern])
		}
	})
	slices.Sort(components)
	return components
}

// readComponents returns the sorted names in lists, or nil for "all".
func (r *Rules) readComponents(lists []string) ([]string, error) {
	names := folded(text.SplitList(lists))
	for _, name := range names {
		if _, ok := r.Components[name]; !ok && name != "all" {
			return nil, fault.Usage("unknown component %.80q", name).WithHint("%s", r.suggestComponents(name))
		}
	}
	if len(names) == 0 || slices.Contains(names, "all") {
		return nil, nil
	}
	return text.SortedSet(names), nil
}

// suggestComponents returns the hint for an unknown component. It suggests
// similar names, and maps a library to its component, such as rocblas to blas.
func (r *Rules) suggestComponents(typed string) string {
	const maxEdits = 2
	var owners, near []string
	for _, name := range r.componentNames() {
		if slices.Contains(folded(r.Components[name].Names), strings.TrimPrefix(typed, "lib")) {
			owners = append(owners, name)
		}
		if len(typed) < 64 && levenshtein.ComputeDistance(typed, name) <= maxEdits || len(typed) > 2 && strings.HasPrefix(name, typed) {
			near = append(near, name)
		}
	}
	if len(owners) > 0 {
		near = owners
	}
	if len(near) == 0 {
		return "the components are: " + strings.Join(r.componentNames(), ", ")
	}
	return "did you mean " + strings.Join(near, " or ") + "?"
}

// withNeeds returns components together with all that they need.
func (r *Rules) withNeeds(names []string, toBuild bool) map[string]bool {
	chosen := map[string]bool{}
	for todo := slices.Clone(names); len(todo) > 0; todo = todo[1:] {
		if chosen[todo[0]] {
			continue
		}
		chosen[todo[0]], todo = true, append(todo, r.Components[todo[0]].Needs...)
		if toBuild {
			todo = append(todo, r.Components[todo[0]].BuildNeeds...)
		}
	}
	return chosen
}
