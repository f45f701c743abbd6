package text

import (
	"slices"
	"strings"
	"unicode"
)

// SplitList returns the items of lists as people type them. Quotes and brackets
// that a shell, JSON or YAML left in count as separators.
func SplitList(lists []string) []string {
	return strings.FieldsFunc(strings.Join(lists, " "), func(c rune) bool {
		return unicode.IsSpace(c) || strings.ContainsRune(",;\"'[]\ufeff", c)
	})
}

// Fold returns the form in which names that people type are compared.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Without returns a copy of a list that lacks the unwanted items.
func Without(items, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(unwanted, item) })
}

// SortedSet sorts items in place, and returns them without repeats.
func SortedSet[S ~string](items []S) []S {
	slices.Sort(items)
	return slices.Compact(items)
}
