package rules

import (
	"slices"
	"strings"
	"unicode"
)

// Search returns the targets whose name, family or product a query names, in part
// or among other words.
func (r *Rules) Search(query string) (targets []string) {
	wanted := searchWords(query)
	isPartOf := func(name string) bool {
		return strings.Contains(strings.Join(searchWords(name), ""), strings.Join(wanted, ""))
	}
	isAmong := func(name string) bool {
		return strings.Contains(" "+strings.Join(wanted, " ")+" ", " "+strings.Join(searchWords(name), " ")+" ")
	}
	for _, matches := range []func(string) bool{isPartOf, isAmong} {
		for _, target := range r.TargetNames() {
			if len(wanted) > 0 && slices.ContainsFunc(slices.Concat([]string{target}, r.FamiliesOf(target), r.Targets[target].Products), matches) {
				targets = append(targets, target)
			}
		}
		if len(targets) > 0 {
			break
		}
	}
	return targets
}

// searchWords drops case, punctuation, and the words that every product has.
func searchWords(s string) []string {
	words := strings.FieldsFunc(strings.ToLower(s), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	return slices.DeleteFunc(words, func(word string) bool {
		return slices.Contains([]string{"amd", "radeon", "instinct", "graphics", "pro", "tm", "r"}, word)
	})
}
