package release

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Spec names the versions that a user would take.
type Spec struct {
	text    string
	channel string
	line    []int    // the numbers that they start with
	exact   *Version // the only one
}

var lineForm = regexp.MustCompile(`^\d{1,6}(\.\d{1,6}){0,2}$`)

// ParseSpec reads a SOURCE. It returns nil for one that is not a release.
func ParseSpec(source string) (*Spec, error) {
	text := strings.ToLower(strings.TrimSpace(source))
	if v, ok := ParseVersion(strings.TrimPrefix(text, "v")); ok {
		return &Spec{text: text, channel: v.Channel(), exact: &v}, nil
	}
	channel, pin, _ := strings.Cut(text, "@")
	if channel == "latest" {
		channel = Nightly
	}
	if !slices.Contains([]string{Stable, RC, Nightly, Dev}, channel) {
		return nil, nil
	}
	spec := &Spec{text: text, channel: channel}
	pin = strings.TrimPrefix(pin, "v")
	switch v, isVersion := ParseVersion(pin); {
	case pin == "":
	case isVersion && v.Channel() == channel:
		spec.exact = &v
	case lineForm.MatchString(pin):
		for number := range strings.SplitSeq(pin, ".") {
			n, _ := strconv.Atoi(number)
			spec.line = append(spec.line, n)
		}
	case isVersion:
		return nil, fault.Usage("%s is not a %s version", pin, channel).WithHint("give the version alone, or as %s@%s", v.Channel(), pin)
	default:
		return nil, fault.Usage("%q is not a version", pin).WithHint("write it as in stable@7.14, or ./%s for a file of that name", source)
	}
	return spec, nil
}

func (s *Spec) String() string { return s.text }

func (s *Spec) matches(v Version) bool {
	if s.exact != nil {
		// A dev build may be named without its commit hash.
		return v.text == s.exact.text || v.stage == dev && s.exact.local == "" && v.Compare(*s.exact) == 0
	}
	return v.Channel() == s.channel && slices.Equal(v.numbers[:len(s.line)], s.line)
}

// ceiling returns a version that none of those named is above.
func (s *Spec) ceiling() Version {
	if s.exact != nil {
		return *s.exact
	}
	v := Version{numbers: [3]int{math.MaxInt, math.MaxInt, math.MaxInt}, stage: final}
	copy(v.numbers[:], s.line)
	return v
}

func (s *Spec) isPinned() bool { return s.exact != nil || s.line != nil }
