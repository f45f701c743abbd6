package release

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A spec names the versions that a user would take.
type spec struct {
	text    string
	channel string
	line    []int    // the numbers that they start with
	exact   *version // the only one
}

var lineForm = regexp.MustCompile(`^\d{1,6}(\.\d{1,6}){0,2}$`)

// parseSpec reads a SOURCE. It returns nil for one that is not a release.
func parseSpec(source string) (*spec, error) {
	text := strings.ToLower(strings.TrimSpace(source))
	if v, ok := parseVersion(strings.TrimPrefix(text, "v")); ok {
		return &spec{text: text, channel: v.Channel(), exact: &v}, nil
	}
	channel, pin, _ := strings.Cut(text, "@")
	if channel == "latest" {
		channel = nightlyChannel
	}
	if !slices.Contains([]string{stableChannel, rcChannel, nightlyChannel, devChannel}, channel) {
		return nil, nil
	}
	spec := &spec{text: text, channel: channel}
	pin = strings.TrimPrefix(pin, "v")
	v, isVersion := parseVersion(pin)
	switch {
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

func (s *spec) String() string { return s.text }

func (s *spec) matches(v version) bool {
	if s.exact != nil {
		// A dev build may be named without its commit hash.
		return v.text == s.exact.text || v.stage == dev && s.exact.local == "" && v.Compare(*s.exact) == 0
	}
	return v.Channel() == s.channel && slices.Equal(v.numbers[:len(s.line)], s.line)
}

// ceiling returns a version that none of those named is above.
func (s *spec) ceiling() version {
	if s.exact != nil {
		return *s.exact
	}
	v := version{numbers: [3]int{math.MaxInt, math.MaxInt, math.MaxInt}, stage: final}
	copy(v.numbers[:], s.line)
	return v
}

func (s *spec) isPinned() bool { return s.exact != nil || s.line != nil }
