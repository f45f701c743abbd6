package rules

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/agnivade/levenshtein"
)

// nearest returns the target or family for which name is most likely a typo, or
// "".
//
// nearest never suggests a different real GPU, whose kernels would not run. So
// the chip number must be the same, unless the typed number is impossible and
// differs only by two swapped digits.
func (r *Rules) nearest(name string) string {
	const maxEdits = 5 // enough for a missing gfx, or a missing -all
	if len(name) > 64 {
		return ""
	}
	number, best, fewest := chipNumber(name), "", maxEdits+1
	for _, known := range slices.Concat(r.TargetNames(), slices.Sorted(maps.Keys(r.Families))) {
		isSame := number == chipNumber(known) || !r.couldBeAGPU(number) && isSwap(number, chipNumber(known))
		if edits := levenshtein.ComputeDistance(name, known); isSame && edits < fewest && (number != "" || edits <= 2) {
			best, fewest = known, edits
		}
	}
	return displayFamily(best)
}

var numberInName = regexp.MustCompile(`[0-9][0-9a-f]*`)

func chipNumber(name string) string { return numberInName.FindString(name) }

// couldBeAGPU reports whether a chip number is well formed, and at most one
// generation after the newest that the rules know.
func (r *Rules) couldBeAGPU(number string) bool {
	if _, wellFormed := baseTarget("gfx" + number); !wellFormed || len(r.Targets) == 0 {
		return false
	}
	generation := func(number string) int {
		n, _ := strconv.Atoi(number[:len(number)-2]) // the form has been checked
		return n
	}
	names := r.TargetNames()
	return generation(number) <= generation(chipNumber(names[len(names)-1]))+1
}

// isSwap reports whether a and b differ only by a swap of two adjacent
// characters.
func isSwap(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
