package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/rules"
)

// A PatternUse finds the --keep and --drop patterns that match nothing.
type PatternUse struct {
	filter     *rules.Filter
	keep, drop map[string]bool
}

// NewPatternUse returns a PatternUse that has seen no path.
func NewPatternUse(filter *rules.Filter) *PatternUse {
	return &PatternUse{filter, map[string]bool{}, map[string]bool{}}
}

// See records which patterns match a path of the input.
func (u *PatternUse) See(name string) {
	keep, drop := u.filter.Matches(name)
	for _, pattern := range keep {
		u.keep[pattern] = true
	}
	for _, pattern := range drop {
		u.drop[pattern] = true
	}
}

// WarnOfUnused names each pattern that has matched nothing.
func (u *PatternUse) WarnOfUnused(warn func(string)) {
	for _, pattern := range u.filter.Policy().Keep {
		if !u.keep[pattern] {
			warn("--keep " + pattern + " matched nothing")
		}
	}
	for _, pattern := range u.filter.Policy().Drop {
		if !u.drop[pattern] {
			warn("--drop " + pattern + " matched nothing")
		}
	}
}

// dropsVersionOf reports whether --drop names a longer version of a library,
// such as libz.so.1.3 for libz.so.1. The shorter name is then almost certainly
// a symlink that will be dropped too.
func dropsVersionOf(policy rules.Policy, name string) bool {
	return strings.Contains(name, ".so") && slices.ContainsFunc(policy.Drop, func(pattern string) bool {
		return strings.HasPrefix(path.Base(strings.ReplaceAll(pattern, `\`, "/")), path.Base(name)+".")
	})
}
