package rules

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Kpack policy says which packs of the selected targets stay.
type Kpack string

// The kpack policies.
const (
	KpackDrop Kpack = "drop"
	KpackBLAS Kpack = "blas"
	KpackKeep Kpack = "keep"
)

// A Policy is what a user wants kept.
type Policy struct {
	Selection  *Selection
	Kpack      Kpack  // empty means KpackDrop
	Profile    string // empty means sdk
	Keep, Drop []string
}

// A Verdict says whether a path stays, and why.
type Verdict struct {
	Class
	Keep   bool
	Rule   string
	Forced bool // by --keep or --drop
}

// A Filter applies a policy to paths.
type Filter struct {
	Policy // with the defaults filled in

	rules                    *Rules
	keep, drop               *Globs
	profileKeep, profileDrop *Globs
}

// NewFilter checks a policy and returns its filter.
func (r *Rules) NewFilter(p Policy) (*Filter, error) {
	p.Kpack = cmp.Or(Kpack(fold(string(p.Kpack))), KpackDrop)
	p.Profile = cmp.Or(fold(p.Profile), "sdk")
	p.Keep, p.Drop = withoutBlanks(p.Keep), withoutBlanks(p.Drop)
	if !slices.Contains([]Kpack{KpackDrop, KpackBLAS, KpackKeep}, p.Kpack) {
		return nil, fault.Usage("unknown kpack policy %q", p.Kpack).WithHint("--kpack takes drop, blas or keep")
	}
	profile, ok := r.Profiles[p.Profile]
	if !ok {
		return nil, fault.Usage("unknown profile %q", p.Profile).
			WithHint("--profile takes one of: %s", strings.Join(slices.Sorted(maps.Keys(r.Profiles)), ", "))
	}

	f := &Filter{Policy: p, rules: r}
	for into, patterns := range map[**Globs][]string{
		&f.keep: p.Keep, &f.drop: p.Drop, &f.profileKeep: profile.Keep, &f.profileDrop: profile.Drop,
	} {
		var err error
		if *into, err = NewGlobs(patterns); err != nil {
			return nil, fault.Usage("%w", err).WithHint("patterns take *, ?, [a-z], {a,b} and **")
		}
	}
	return f, nil
}

func withoutBlanks(patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return strings.TrimSpace(p) == "" })
}

// Judge returns the verdict on a path relative to ROCm's root. A path is
// dropped only where a rule says so; whatever no rule knows stays.
func (f *Filter) Judge(name string) Verdict {
	v := Verdict{Class: f.rules.Classify(name)}
	kept, dropped := f.keep.Match(name), f.drop.Match(name)
	switch {
	case kept != "":
		v.Keep, v.Rule, v.Forced = true, "--keep "+kept, true
	case dropped != "":
		v.Rule, v.Forced = "--drop "+dropped, true
	case f.dropsPack(name, v.Class):
		v.Rule = "--kpack " + string(f.Kpack)
	case v.Target != "" && !f.Selection.Has(v.Target):
		v.Rule = v.Store + " for " + v.Target
	case f.profileDrop.Match(name) != "" && f.profileKeep.Match(name) == "":
		v.Rule = "--profile " + f.Profile
	case v.Target != "":
		v.Keep, v.Rule = true, v.Store+" for "+v.Target
	default:
		v.Keep, v.Rule = true, "shared"
	}
	return v
}

func (f *Filter) dropsPack(name string, class Class) bool {
	switch f.Kpack {
	case KpackDrop:
		return strings.HasSuffix(name, ".kpack") || strings.Contains("/"+name, "/.kpack/")
	case KpackBLAS:
		isPack := strings.HasSuffix(name, ".kpack") && !strings.HasSuffix("/"+name, "/.kpack")
		return isPack && (class.Store != PackStore || !f.rules.Packs[PackKind(name)].BLAS)
	default:
		return false
	}
}

// DropsVersionOf reports whether --drop names a longer version of a library, as
// libz.so.1.3 is of libz.so.1. The shorter name is then all but surely a symlink
// that goes too.
func (f *Filter) DropsVersionOf(name string) bool {
	return slices.ContainsFunc(f.drop.patterns, func(pattern string) bool {
		return strings.Contains(name, ".so") && strings.HasPrefix(path.Base(pattern), path.Base(name)+".")
	})
}

// Unused returns the --keep and --drop patterns that have matched nothing.
func (f *Filter) Unused() (keep, drop []string) { return f.keep.Unused(), f.drop.Unused() }
