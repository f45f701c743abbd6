package rules

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// Kpack says which of the selected targets' .kpack files stay. They hold the GPU
// code of ROCm's libraries, other than Tensile's GEMM kernels.
type Kpack string

// The kpack policies.
const (
	KpackDrop Kpack = "drop" // keep no packs, in any folder
	KpackBLAS Kpack = "blas" // in ROCm's own .kpack, keep only the packs of BLAS, the solver and the sparse library
	KpackKeep Kpack = "keep" // keep all packs
)

// A Policy is what a user wants kept.
type Policy struct {
	Selection *Selection // nil means all targets
	Kpack     Kpack      // empty means KpackBLAS, or with Only, KpackKeep
	Profile   string     // empty means "sdk"

	// Only lists the components to keep. Their dependencies are kept too. Empty
	// or "all" means all. A path that belongs to no component is kept.
	Only []string

	// Keep and Drop are patterns for paths relative to ROCm's root, with *, ?, [a-z],
	// {a,b} and **. A directory stands for all below it. Keep beats all else.
	Keep, Drop []string
}

// A Reason is the rule that decided about a path. More may be added.
type Reason int

// The reasons.
const (
	ReasonNone      Reason = iota // no rule drops it
	ReasonKeep                    // Policy.Keep
	ReasonDrop                    // Policy.Drop
	ReasonKpack                   // Policy.Kpack
	ReasonTarget                  // its target is not selected
	ReasonProfile                 // Policy.Profile
	ReasonComponent               // Policy.Only
)

// A Verdict says whether a path stays, and why.
type Verdict struct {
	Class
	Component string // the path's component, or ""; if several claim the path, a selected component is preferred
	Keep      bool
	Reason    Reason
	Pattern   string // for ReasonKeep and ReasonDrop, the first that matched
}

// A Filter applies a policy to paths.
type Filter struct {
	policy                   Policy
	rules                    *Rules
	components               map[string]bool // empty without Only
	keep, drop               *globs
	profileKeep, profileDrop *globs
	profileDropsComponents   []string // without those that Only names
}

// NewFilter checks a policy and returns its filter.
func (r *Rules) NewFilter(p Policy) (*Filter, error) {
	p.Selection = cmp.Or(p.Selection, &Selection{All: true})
	var err error
	p.Only, err = r.readComponents(p.Only)
	if err != nil {
		return nil, err
	}
	p.Kpack = Kpack(text.Fold(string(p.Kpack)))
	if p.Kpack == "" && p.Only != nil {
		p.Kpack = KpackKeep // a library that was chosen by name is meant to work
	}
	p.Kpack = cmp.Or(p.Kpack, KpackBLAS)
	p.Profile = cmp.Or(text.Fold(p.Profile), "sdk")
	p.Keep, p.Drop = withoutBlanks(p.Keep), withoutBlanks(p.Drop)
	if !slices.Contains([]Kpack{KpackDrop, KpackBLAS, KpackKeep}, p.Kpack) {
		return nil, fault.Usage("unknown kpack policy %q", p.Kpack).WithHint("the policies are drop, blas and keep")
	}
	profile, ok := r.Profiles[p.Profile]
	if !ok {
		return nil, fault.Usage("unknown profile %q", p.Profile).
			WithHint("the profiles are: %s", strings.Join(slices.Sorted(maps.Keys(r.Profiles)), ", "))
	}
	var compiled []*globs
	for _, patterns := range [][]string{p.Keep, p.Drop, profile.Keep, profile.Drop} {
		g, err := newGlobs(patterns)
		if err != nil {
			return nil, fault.Usage("%w", err).WithHint("patterns take *, ?, [a-z], {a,b} and **")
		}
		compiled = append(compiled, g)
	}
	return &Filter{
		policy: p, rules: r, components: r.withNeeds(p.Only, p.Profile != "runtime"),
		keep: compiled[0], drop: compiled[1], profileKeep: compiled[2], profileDrop: compiled[3],
		profileDropsComponents: text.Without(profile.DropComponents, p.Only),
	}, nil
}

func withoutBlanks(patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return strings.TrimSpace(p) == "" })
}

// Policy returns the filter's policy, with its defaults filled in.
func (f *Filter) Policy() Policy { return f.policy }

// Components returns the components that Policy.Only keeps, including their
// dependencies, in sorted order.
func (f *Filter) Components() []string { return slices.Sorted(maps.Keys(f.components)) }

// WantsComponent reports whether Policy.Only keeps a component, as it does any if it is empty.
func (f *Filter) WantsComponent(name string) bool {
	return f.policy.Only == nil || slices.Contains(f.Components(), name)
}

// Judge returns the verdict on a clean path relative to ROCm's root, such as
// lib/libamdhip64.so. The same path always gets the same verdict.
func (f *Filter) Judge(name string) Verdict {
	v := Verdict{Class: f.rules.Classify(name)}
	for _, component := range f.rules.ComponentsOf(name) {
		if v.Component == "" || f.components[component] {
			v.Component = component
		}
	}
	kept, dropped := f.keep.first(name), f.drop.first(name)
	switch {
	case kept != "":
		v.Keep, v.Reason, v.Pattern = true, ReasonKeep, kept
	case dropped != "":
		v.Reason, v.Pattern = ReasonDrop, dropped
	case f.dropsPack(name):
		v.Reason = ReasonKpack
	case v.Target != "" && !f.Selects(v.Target):
		v.Reason = ReasonTarget
	case v.Component != "" && f.policy.Only != nil && !f.components[v.Component]:
		v.Reason = ReasonComponent
	case f.profileDrops(name, v.Component):
		v.Reason = ReasonProfile
	default:
		v.Keep = true
	}
	return v
}

// Selects reports whether the files of a target are wanted. The files of a
// generic target are wanted if one of its members is selected. They are also
// wanted if a GPU that the rules do not know is selected, since that GPU may be
// a member.
func (f *Filter) Selects(target string) bool {
	selection, members := f.policy.Selection, f.rules.Families[target]
	return selection.Has(target) || members != nil && slices.ContainsFunc(selection.Targets, func(selected string) bool {
		_, isKnown := f.rules.Targets[selected]
		return !isKnown || slices.Contains(members, selected)
	})
}

// Matches returns all Keep and Drop patterns that match a path, even those that
// do not decide the verdict. Callers use it to find patterns that match
// nothing, which are likely typos.
func (f *Filter) Matches(name string) (keep, drop []string) {
	return f.keep.all(name), f.drop.all(name)
}

func (f *Filter) profileDrops(name, component string) bool {
	isDropped := slices.Contains(f.profileDropsComponents, component) || f.profileDrop.first(name) != ""
	return isDropped && f.profileKeep.first(name) == ""
}

func (f *Filter) dropsPack(name string) bool {
	switch f.policy.Kpack {
	case KpackDrop:
		return strings.HasSuffix(name, ".kpack") || strings.Contains("/"+name, "/.kpack/")
	case KpackBLAS:
		// A pack in any other folder is somebody's asset, of which the rules know nothing but its target.
		isOwnPack := strings.HasSuffix(name, ".kpack") && path.Dir(name) == ".kpack"
		return isOwnPack && !f.rules.Packs[PackKind(name)].BLAS
	default:
		return false
	}
}
