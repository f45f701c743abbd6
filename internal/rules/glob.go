package rules

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxPatternSize = 4096

	// maxAlternatives limits the braces in a pattern, each of which multiplies
	// the time of a match.
	maxAlternatives = 1024
)

// Globs is a list of patterns for paths, which remembers those that matched.
type Globs struct {
	typed    []string
	patterns []string
	used     []bool
	above    []matched
}

// matched is a directory, with its slash, and the first pattern that takes it.
type matched struct {
	prefix string
	first  int
}

// NewGlobs compiles patterns with *, ?, [], {} and **. Empty ones are left out.
func NewGlobs(patterns []string) (*Globs, error) {
	g := &Globs{}
	for _, typed := range patterns {
		if strings.TrimSpace(typed) == "" {
			continue
		}
		pattern := cleanPattern(typed)
		if len(g.typed) == maxItems || len(pattern) > maxPatternSize || alternatives(pattern) > maxAlternatives {
			return nil, fmt.Errorf("past the limit of %d patterns, each of %d bytes and %d alternatives",
				maxItems, maxPatternSize, maxAlternatives)
		}
		if !doublestar.ValidatePattern(pattern) {
			return nil, fmt.Errorf("the pattern %q has an unclosed bracket or brace", typed)
		}
		g.typed, g.patterns, g.used = append(g.typed, typed), append(g.patterns, pattern), append(g.used, false)
	}
	return g, nil
}

// cleanPattern undoes the ways in which people type a path: ./lib/, /lib, lib\x.
func cleanPattern(typed string) string {
	var parts []string
	for part := range strings.SplitSeq(strings.ReplaceAll(strings.TrimSpace(typed), `\`, "/"), "/") {
		if part != "" && part != "." {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return "**"
	}
	return strings.Join(parts, "/")
}

// alternatives bounds how many patterns without braces the pattern stands for.
func alternatives(pattern string) int {
	n := 1
	for _, group := range strings.Split(pattern, "{")[1:] {
		n = min(n*(strings.Count(group, ",")+1), maxAlternatives+1)
	}
	return n
}

// Match returns the first pattern that matches name or a directory above it, or
// "". All that match count as used.
func (g *Globs) Match(name string) string {
	if first := g.first(name); first < len(g.typed) {
		return g.typed[first]
	}
	return ""
}

// first is Match by index. An archive lists a directory's files together, so the
// answers for the directories above the last name are remembered.
func (g *Globs) first(name string) int {
	if name == "" || len(g.patterns) == 0 {
		return len(g.patterns)
	}
	for len(g.above) > 0 && !strings.HasPrefix(name, g.above[len(g.above)-1].prefix) {
		g.above = g.above[:len(g.above)-1]
	}
	last := matched{first: len(g.patterns)}
	if len(g.above) > 0 {
		last = g.above[len(g.above)-1]
	}
	for {
		slash := strings.IndexByte(name[len(last.prefix):], '/')
		if slash < 0 {
			return g.try(name, last.first)
		}
		end := len(last.prefix) + slash
		last = matched{name[:end+1], g.try(name[:end], last.first)}
		g.above = append(g.above, last)
	}
}

// try returns the first pattern that matches name itself, if that is before first.
func (g *Globs) try(name string, first int) int {
	for i, pattern := range g.patterns {
		if (i < first || !g.used[i]) && doublestar.MatchUnvalidated(pattern, name) {
			g.used[i], first = true, min(first, i)
		}
	}
	return first
}

// Unused returns the patterns that have matched nothing.
func (g *Globs) Unused() []string {
	var unused []string
	for i, typed := range g.typed {
		if !g.used[i] {
			unused = append(unused, typed)
		}
	}
	return unused
}

// Literal returns the pattern that matches exactly the given name.
func Literal(name string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "?", "}", "?", `\`, "?").Replace(name)
}
