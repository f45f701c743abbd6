package rules

import "strings"

// cleanPattern normalises the ways in which people type a path: ./lib/, /lib,
// lib\x.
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

// countAlternatives bounds how many patterns without braces the pattern stands for.
func countAlternatives(pattern string) int {
	// For each open brace, sum counts the alternatives of its finished choices,
	// and product those of the current choice.
	type count struct{ sum, product int }
	open := []count{{0, 1}}
	for at := 0; at < len(pattern); at = nextSymbol(pattern, at) {
		top := &open[len(open)-1]
		switch {
		case pattern[at] == '{':
			open = append(open, count{0, 1})
		case pattern[at] == ',' && len(open) > 1:
			top.sum, top.product = top.sum+top.product, 1
		case pattern[at] == '}' && len(open) > 1:
			outer := &open[len(open)-2]
			outer.product, open = min(outer.product*(top.sum+top.product), maxAlternatives+1), open[:len(open)-1]
		}
	}
	return open[0].product
}

// expandBraces returns the patterns without braces that a valid pattern stands for.
func expandBraces(pattern string) (expanded []string) {
	start, depth := 0, 0
	for at := 0; at < len(pattern); at = nextSymbol(pattern, at) {
		switch pattern[at] {
		case '{':
			depth++
			if depth == 1 {
				start = at
			}
		case '}':
			depth--
			if depth > 0 {
				continue
			}
			for _, choice := range splitPattern(pattern[start+1:at], ',') {
				expanded = append(expanded, expandBraces(pattern[:start]+choice+pattern[at+1:])...)
			}
			return expanded
		}
	}
	return []string{pattern}
}

// splitPattern splits at each separator that is outside brackets and braces.
func splitPattern(pattern string, separator byte) (parts []string) {
	start, depth := 0, 0
	for at := 0; at < len(pattern); at = nextSymbol(pattern, at) {
		c := pattern[at]
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, pattern[start:at]), at+1
		}
	}
	return append(parts, pattern[start:])
}

// nextSymbol steps over one byte, or over a whole class such as [a-z].
func nextSymbol(pattern string, at int) int {
	if pattern[at] == '[' {
		at += max(0, strings.IndexByte(pattern[at:], ']'))
	}
	return at + 1
}
