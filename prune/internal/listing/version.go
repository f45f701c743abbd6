package listing

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The channels.
const (
	stableChannel  = "stable"
	rcChannel      = "rc"
	nightlyChannel = "nightly"
	devChannel     = "dev"
)

// A stage orders the versions that lead up to one release.
type stage int

const (
	dev stage = iota
	nightly
	releaseCandidate
	final
)

// A version is a ROCm version in any of TheRock's forms: 10.1.0, 10.1.0rc0,
// 10.1.0a20260811 or 10.1.0.dev0. Each may end in a local part after a plus
// sign.
type version struct {
	text    string
	numbers [3]int
	stage   stage
	serial  int
	local   string
}

const dateLayout = "20060102"

var versionForm = regexp.MustCompile(`^(\d{1,6})\.(\d{1,6})\.(\d{1,6})(?:(a|rc|\.dev)(\d{1,9}))?(?:\+([0-9a-z.]{1,80}))?$`)

// parseVersion reads a version, in lower case.
func parseVersion(s string) (version, bool) {
	groups := versionForm.FindStringSubmatch(s)
	if groups == nil {
		return version{}, false
	}
	v := version{text: s, local: groups[6]}
	for i := range v.numbers {
		v.numbers[i], _ = strconv.Atoi(groups[1+i])
	}
	v.serial, _ = strconv.Atoi(groups[5])
	v.stage = map[string]stage{".dev": dev, "a": nightly, "rc": releaseCandidate, "": final}[groups[4]]
	if v.stage == releaseCandidate && len(groups[5]) == len(dateLayout) {
		v.stage = nightly // early nightlies were named rc plus a date
	}
	return v, true
}

func (v version) String() string { return v.text }

// Channel returns where such a version is published.
func (v version) Channel() string {
	return [...]string{devChannel, nightlyChannel, rcChannel, stableChannel}[v.stage]
}

// Compare orders versions from old to new. The commit hashes of dev builds have
// no order, and compare as equal.
func (v version) Compare(w version) int {
	order := cmp.Or(slices.Compare(v.numbers[:], w.numbers[:]), cmp.Compare(v.stage, w.stage), cmp.Compare(v.serial, w.serial))
	if v.stage == dev {
		return order
	}
	return cmp.Or(order, strings.Compare(v.local, w.local))
}

// date returns the day of a nightly, or the zero time.
func (v version) date() time.Time {
	day, _ := time.Parse(dateLayout, strconv.Itoa(v.serial))
	return day
}

// IsOlder reports whether two strings are versions, and the first came before the second.
func IsOlder(a, b string) bool {
	first, isFirst := parseVersion(a)
	second, isSecond := parseVersion(b)
	return isFirst && isSecond && first.Compare(second) < 0
}
