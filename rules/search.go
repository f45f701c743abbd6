package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
)

// Search returns the targets that match a query. The query may be a product's
// name as a driver or a shop writes it, whole words of such a name, or the
// start of a target or family. A model that the rules lack matches nothing,
// rather than a similar model.
func (r *Rules) Search(query string) []string {
	words := searchWords(query)
	if len(words) == 0 {
		return nil
	}
	if targets := r.productsIn(words); len(targets) > 0 {
		return targets
	}
	isWholeName := strings.Contains(text.Fold(query), "graphics") // as in "Radeon Vega Graphics"
	return slices.DeleteFunc(r.TargetNames(), func(target string) bool {
		names := append(r.FamiliesOf(target), target)
		startsName := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(text.Fold(name), text.Fold(query)) })
		isInProduct := slices.ContainsFunc(r.Targets[target].Products, func(product string) bool { return indexOfWords(searchWords(product), words) >= 0 })
		isNumber := "gfx"+text.Fold(query) == target
		return !startsName && !isNumber && (isWholeName || !isInProduct)
	})
}

// productsIn returns the targets of the longest product names that occur whole
// in words.
func (r *Rules) productsIn(words []string) (targets []string) {
	longest := 1
	for _, target := range r.TargetNames() {
		for _, product := range append([]string{target}, r.Targets[target].Products...) {
			name := searchWords(product)
			at := indexOfWords(words, name)
			if at < 0 || len(name) < longest || at+len(name) < len(words) && modelSuffix.MatchString(words[at+len(name)]) {
				continue
			}
			if len(name) > longest {
				longest, targets = len(name), nil
			}
			targets = append(targets, target)
		}
	}
	return slices.Compact(targets)
}

func indexOfWords(words, part []string) int {
	for at := 0; at+len(part) <= len(words); at++ {
		if slices.Equal(words[at:at+len(part)], part) {
			return at
		}
	}
	return -1
}

var (
	searchWord  = regexp.MustCompile(`\pL+|\pN+`)
	ryzenTier   = regexp.MustCompile(`(ryzen(?:\W+(?:tm|r))?(?:\W+ai)?)\W+[3579]\b`)
	modelSuffix = regexp.MustCompile(`^([admsx]|xtx?|gre)$`)
)

// searchWords splits s into lower-case runs of letters and runs of digits. It
// drops words such as "AMD" that do not tell models apart.
func searchWords(s string) []string {
	words := searchWord.FindAllString(ryzenTier.ReplaceAllString(strings.ToLower(s), "$1"), -1)
	return slices.DeleteFunc(words, func(word string) bool {
		return slices.Contains([]string{"amd", "radeon", "instinct", "graphics", "pro", "tm", "r"}, word)
	})
}
