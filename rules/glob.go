package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// The limits on patterns. Each brace multiplies the paths that a pattern stands for.
const (
	maxPatternSize  = 4096
	maxAlternatives = 1024
	maxExpandedSize = 4 << 20
)

// globs is a list of patterns. A pattern matches a path and everything below
// it.
//
// Trying every pattern on every directory of every path would take longer than
// unpacking. So the patterns share a tree with one edge for each component, and
// doublestar only has to match single components.
type globs struct {
	typed []string
	root  globNode
}

type globNode struct {
	literal  map[string]*globNode
	wild     []wildEdge
	anyDepth *globNode // after **
	loops    bool      // this node follows **, and so matches any number of components
	ends     []globEnd
}

// A wildEdge is a component with wildcards, between a literal prefix and suffix.
type wildEdge struct {
	pattern, prefix, suffix string
	to                      *globNode
}

// A globEnd is one alternative of a pattern.
type globEnd struct {
	pattern   int // index into typed
	precision int // the number of its characters other than *; the most precise match wins
}

// newGlobs compiles patterns with *, ?, [], {} and **.
func newGlobs(patterns []string) (*globs, error) {
	if err := validatePatterns(patterns); err != nil {
		return nil, err
	}
	g := &globs{typed: patterns}
	for i, typed := range patterns {
		g.add(typed, i)
	}
	return g, nil
}

func validatePatterns(patterns []string) error {
	expanded := 0
	for i, typed := range patterns {
		pattern := cleanPattern(typed)
		count := countAlternatives(pattern)
		expanded += count * len(pattern)
		if i == maxItems || len(pattern) > maxPatternSize || count > maxAlternatives || expanded > maxExpandedSize {
			return fmt.Errorf("past the limit of %d patterns, each of %d bytes and %d alternatives, and 4 MiB in all",
				maxItems, maxPatternSize, maxAlternatives)
		}
		if !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("the pattern %q has an unclosed bracket or brace", typed)
		}
	}
	return nil
}

// add enters a valid pattern, whose matches are reported under an index into typed.
func (g *globs) add(pattern string, index int) {
	if strings.TrimSpace(pattern) == "" {
		return
	}
	for _, alternative := range expandBraces(cleanPattern(pattern)) {
		node := &g.root
		for _, component := range splitPattern(alternative, '/') {
			node = node.child(component)
		}
		node.ends = append(node.ends, globEnd{index, len(alternative) - strings.Count(alternative, "*")})
	}
}

func (n *globNode) child(component string) *globNode {
	first := strings.IndexAny(component, "*?[")
	switch {
	case component == "**":
		if n.anyDepth == nil {
			n.anyDepth = &globNode{loops: true}
		}
		return n.anyDepth
	case first < 0:
		if n.literal == nil {
			n.literal = map[string]*globNode{}
		}
		if n.literal[component] == nil {
			n.literal[component] = new(globNode)
		}
		return n.literal[component]
	}
	if last := len(n.wild) - 1; last >= 0 && n.wild[last].pattern == component {
		return n.wild[last].to
	}
	edge := wildEdge{component, component[:first], component[strings.LastIndexAny(component, "*?]")+1:], new(globNode)}
	n.wild = append(n.wild, edge)
	return edge.to
}

// match calls found for each alternative that matches name or a directory above it.
func (g *globs) match(name string, found func(globEnd)) {
	if name == "" || len(g.typed) == 0 {
		return
	}
	var buffers [2][16]*globNode
	active, next := enter(buffers[0][:0], &g.root), buffers[1][:0]
	for component := range strings.SplitSeq(name, "/") {
		for _, node := range active {
			next = node.step(next, component)
		}
		for _, node := range next {
			for _, end := range node.ends {
				found(end)
			}
		}
		active, next = next, active[:0]
		if len(active) == 0 {
			return
		}
	}
}

// step adds to next the nodes that a component leads to.
func (n *globNode) step(next []*globNode, component string) []*globNode {
	if n.loops {
		next = enter(next, n)
	}
	next = enter(next, n.literal[component])
	for i := range n.wild {
		edge := &n.wild[i]
		if strings.HasPrefix(component, edge.prefix) && strings.HasSuffix(component, edge.suffix) && doublestar.MatchUnvalidated(edge.pattern, component) {
			next = enter(next, edge.to)
		}
	}
	return next
}

// enter appends node to nodes, with the ** nodes after it, since ** may match
// nothing.
func enter(nodes []*globNode, node *globNode) []*globNode {
	for ; node != nil; node = node.anyDepth {
		if !node.loops || !slices.Contains(nodes, node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// first returns the first pattern that matches, or "".
func (g *globs) first(name string) string {
	first := len(g.typed)
	g.match(name, func(end globEnd) { first = min(first, end.pattern) })
	if first == len(g.typed) {
		return ""
	}
	return g.typed[first]
}

// all returns every pattern that matches, perhaps more than once.
func (g *globs) all(name string) (patterns []string) {
	g.match(name, func(end globEnd) { patterns = append(patterns, g.typed[end.pattern]) })
	return patterns
}
