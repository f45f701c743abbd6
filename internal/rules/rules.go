// Package rules knows ROCm's targets and where their files lie: a path goes in,
// and a verdict comes out.
//
// The knowledge is data, in rules.toml. Start with [Load], choose targets with
// [Rules.Select], and judge paths with a [Filter].
package rules

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"
)

// Builtin is the text of the built-in rules.
//
//go:embed rules.toml
var Builtin string

// Rules is the built-in rules together with a user's.
type Rules struct {
	Top       []string
	Targets   map[string]Target
	Families  map[string][]string
	Stores    map[string]Store
	Packs     map[string]Pack
	Profiles  map[string]Profile
	Channels  map[string]Channel
	Libraries Libraries

	digest   string
	matchers []matcher
	storeOf  map[string]string // by directory
}

// A Target is a GPU architecture.
type Target struct {
	Tarball  string
	Products []string
}

// A Store is a place where ROCm keeps files for single targets.
type Store struct {
	Dirs      []string
	Owned     []string
	Libraries []string
	Required  bool
	Unbuilt   []string
}

// A Pack is a kind of file in .kpack.
type Pack struct {
	BLAS      bool
	Libraries []string
}

// A Profile drops files that are common to all targets.
type Profile struct {
	Drop, Keep []string
}

// A Channel is where one kind of release is published.
type Channel struct {
	URL         string
	LegacyURL   string `toml:"legacy_url"`
	LegacyBelow string `toml:"legacy_below"`
}

// Libraries is what a bundle must know beyond import tables.
type Libraries struct {
	SystemLinux   []string `toml:"system_linux"`
	SystemWindows []string `toml:"system_windows"`
	Opens         map[string][]string
}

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

// displayFamily restores the capital in a name such as gfx110X-all.
func displayFamily(name string) string { return strings.Replace(name, "x-", "X-", 1) }

// SortTargets sorts targets from old to new, drops repeats, and returns them.
func SortTargets(targets []string) []string {
	slices.SortFunc(targets, CompareTargets)
	return slices.Compact(targets)
}

// CompareTargets puts gfx942 before gfx1010.
func CompareTargets(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
