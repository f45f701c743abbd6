package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A product is a GPU's name in a shop or a driver, such as "RX 7900 XTX".
type product struct {
	name, target string
	words        []string // as from searchWords
}

// products returns all products, by target.
func (r *Rules) products() (all []product) {
	for _, target := range r.TargetNames() {
		for _, name := range r.Targets[target].Products {
			if words := searchWords(name); len(words) > 0 {
				all = append(all, product{name, target, words})
			}
		}
	}
	return all
}

var (
	// productFiller matches what may stand beside a product's name and tells nothing about its chip.
	productFiller = regexp.MustCompile(`(?i)\b(\d+ ?gi?b|w/|with\b|(gpu|oam|oc|vf)\b)`)

	// modelNumber matches the words of a name's part that is specific enough, as "mi 300" and "7900" are.
	modelNumber = regexp.MustCompile(`\d{4}|\d .| \d`)
)

// targetsOfProducts returns the targets of one or more product names. Unlike
// [Rules.Search], it never passes over a word, which might name another GPU.
func (r *Rules) targetsOfProducts(all []product, phrase string) ([]string, error) {
	words := searchWords(productFiller.ReplaceAllString(phrase, " "))
	if targets := wholeProducts(all, words, strings.Contains(strings.ToLower(phrase), "pro")); targets != nil {
		return targets, nil
	}

	// Perhaps it is a part of a name, such as "7900 XTX".
	var fitting []product
	for _, p := range all {
		if len(words) > 0 && indexOfWords(p.words, words) >= 0 {
			fitting = append(fitting, p)
		}
	}
	fitting = slices.CompactFunc(fitting, func(a, b product) bool { return a.target == b.target })
	if len(fitting) == 1 && modelNumber.MatchString(strings.Join(words, " ")) {
		return []string{fitting[0].target}, nil
	}

	unknown := &TargetError{Name: phrase}
	if len(fitting) > 1 {
		for _, p := range fitting {
			unknown.Candidates = append(unknown.Candidates, fmt.Sprintf("%s (%s)", p.target, p.name))
		}
	} else if found := r.Search(phrase); len(found) == 1 {
		unknown.Nearest = found[0]
	}
	return nil, unknown
}

// wholeProducts returns the targets of the products whose names make up words,
// or nil if a word is left over. The words lack "Pro", though the Pro 5600M is
// another chip than the RX 5600M, so isPro tells whether that was typed.
func wholeProducts(all []product, words []string, isPro bool) (targets []string) {
	for len(words) > 0 {
		var longest product
		for _, p := range all {
			startsWords := len(p.words) <= len(words) && slices.Equal(p.words, words[:len(p.words)])
			if startsWords && len(p.words) > len(longest.words) && (isPro || !strings.HasPrefix(p.name, "Pro ")) {
				longest = p
			}
		}
		switch {
		case longest.target != "":
			targets, words = append(targets, longest.target), words[len(longest.words):]
		case words[0] == "ai": // as in "Radeon AI PRO R9700"
			words = words[1:]
		default:
			return nil
		}
	}
	return targets
}
