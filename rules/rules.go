package rules

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
)

//go:embed rules.toml
var builtin string

// Builtin returns the text of the built-in rules, whose comments explain each key.
func Builtin() string { return builtin }

// Rules is the built-in rules merged with a user's rules. Get them from
// [Parse]. The fields mirror the keys of the rules file, and must be treated as
// read-only. The zero Rules is empty; options that take a Rules use the
// built-in rules in its place.
type Rules struct {
	Version    int                  `toml:"version" json:"version"`
	Top        []string             `toml:"top,omitempty" json:"top,omitempty"`
	Unbuilt    []string             `toml:"unbuilt,omitempty" json:"unbuilt,omitempty"` // real GPUs that no release serves
	Places     []string             `toml:"places,omitempty" json:"places,omitempty"`   // patterns for the names of components
	Targets    map[string]Target    `toml:"targets,omitempty" json:"targets,omitempty"`
	Families   map[string][]string  `toml:"families,omitempty" json:"families,omitempty"`
	Stores     map[string]Store     `toml:"stores,omitempty" json:"stores,omitempty"`
	Packs      map[string]Pack      `toml:"packs,omitempty" json:"packs,omitempty"`
	Profiles   map[string]Profile   `toml:"profiles,omitempty" json:"profiles,omitempty"`
	Components map[string]Component `toml:"components,omitempty" json:"components,omitempty"`
	Channels   map[string]Channel   `toml:"channels,omitempty" json:"channels,omitempty"`
	Wheels     Wheels               `toml:"wheels" json:"wheels"`
	Libraries  Libraries            `toml:"libraries" json:"libraries"`

	digest   string
	matchers []matcher
	claims   *claims
	storeOf  map[string]string // store names, by directory
}

// A Target is a GPU architecture.
type Target struct {
	Tarball  string   `toml:"tarball,omitempty" json:"tarball,omitempty"`
	Products []string `toml:"products,omitempty" json:"products,omitempty"`
}

// A Store is a place where ROCm keeps files for single targets.
type Store struct {
	Dirs      []string `toml:"dirs,omitempty" json:"dirs,omitempty"`
	Owned     []string `toml:"owned,omitempty" json:"owned,omitempty"`
	Libraries []string `toml:"libraries,omitempty" json:"libraries,omitempty"`
	Required  bool     `toml:"required,omitempty" json:"required,omitempty"`
	Unbuilt   []string `toml:"unbuilt,omitempty" json:"unbuilt,omitempty"`
}

// A Pack is a kind of file in .kpack.
type Pack struct {
	BLAS      bool     `toml:"blas,omitempty" json:"blas,omitempty"`
	Libraries []string `toml:"libraries,omitempty" json:"libraries,omitempty"`
}

// A Profile drops files that are common to all targets.
type Profile struct {
	Drop []string `toml:"drop,omitempty" json:"drop,omitempty"`
	Keep []string `toml:"keep,omitempty" json:"keep,omitempty"`

	DropComponents []string `toml:"drop_components,omitempty" json:"drop_components,omitempty"`
}

// A Channel is where one kind of release is published.
type Channel struct {
	URL         string `toml:"url,omitempty" json:"url,omitempty"`
	LegacyURL   string `toml:"legacy_url,omitempty" json:"legacy_url,omitempty"`
	LegacyBelow string `toml:"legacy_below,omitempty" json:"legacy_below,omitempty"`

	// The package indexes that have the same releases as wheels.
	WheelsURL       string `toml:"wheels_url,omitempty" json:"wheels_url,omitempty"`
	LegacyWheelsURL string `toml:"legacy_wheels_url,omitempty" json:"legacy_wheels_url,omitempty"`
}

// Libraries is what a bundle must know beyond import tables.
type Libraries struct {
	SystemLinux   []string            `toml:"system_linux,omitempty" json:"system_linux,omitempty"`
	SystemWindows []string            `toml:"system_windows,omitempty" json:"system_windows,omitempty"`
	Optional      []string            `toml:"optional,omitempty" json:"optional,omitempty"`
	Opens         map[string][]string `toml:"opens,omitempty" json:"opens,omitempty"`
}

// Digest changes whenever the text of the rules does.
func (r *Rules) Digest() string { return r.digest }

// TargetNames returns the known targets in order.
func (r *Rules) TargetNames() []string { return SortTargets(slices.Collect(maps.Keys(r.Targets))) }

// FamiliesOf returns the families that hold the target, as AMD spells them.
func (r *Rules) FamiliesOf(target string) []string {
	families := []string{}
	for name, members := range r.Families {
		if slices.Contains(members, target) {
			families = append(families, displayFamily(name))
		}
	}
	slices.Sort(families)
	return families
}

// TarballHas reports whether the tarball of a family, such as "gfx110X-all",
// holds a target. If the rules do not know the family or the target, it
// compares their names.
func (r *Rules) TarballHas(family, target string) bool {
	family = text.Fold(family)
	if strings.HasSuffix(family, "x") {
		family += "-all"
	}
	known, isKnown := r.Targets[target]
	members := r.Families[family]
	stem, kind, _ := strings.Cut(family, "-")
	switch {
	case slices.Contains(members, target), stem == target, isKnown && text.Fold(known.Tarball) == family:
		return true
	case isKnown && (members != nil || kind != "all"), !isKnown && slices.Contains(r.Unbuilt, target):
		return false
	}
	return target != "" && stem == target[:len(target)-1]+"x"
}

// displayFamily restores the capital in a name such as gfx110X-all.
func displayFamily(name string) string { return strings.Replace(name, "x-", "X-", 1) }

// SortTargets sorts targets from old to new, drops repeats, and returns them.
func SortTargets(targets []string) []string {
	slices.SortFunc(targets, CompareTargets)
	return slices.Compact(targets)
}

// CompareTargets puts gfx942 before gfx1010.
func CompareTargets(a, b string) int {
	return cmp.Or(len(BaseTarget(a))-len(BaseTarget(b)), strings.Compare(a, b))
}
