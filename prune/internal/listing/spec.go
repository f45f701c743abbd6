package listing

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// A Spec is a parsed release name, such as "stable", "nightly@7.15" or
// "7.14.1". It matches a set of versions.
type Spec struct {
	text    string
	channel string
	line    []int    // the leading numbers that a version must have, such as 7 and 15; nil means any
	exact   *version // set if the spec names a single version
}

var lineForm = regexp.MustCompile(`^\d{1,6}(\.\d{1,6}){0,2}$`)

// ParseSpec parses a SOURCE. It returns nil if the source is not a release.
func ParseSpec(source string) (*Spec, error) {
	text := strings.ToLower(strings.TrimSpace(source))
	if v, ok := parseVersion(strings.TrimPrefix(text, "v")); ok {
		return &Spec{text: text, channel: v.Channel(), exact: &v}, nil
	}
	channel, pin, _ := strings.Cut(text, "@")
	if channel == "latest" {
		channel = nightlyChannel
	}
	if !slices.Contains([]string{stableChannel, rcChannel, nightlyChannel, devChannel}, channel) {
		return nil, nil
	}
	spec := &Spec{text: text, channel: channel}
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
	case fetch.Shown(source) != source: // a URL whose user has a channel's name
		return nil, nil
	default:
		return nil, fault.Usage("%q is not a version", pin).WithHint("write it as in stable@7.14, or ./%s for a file of that name", source)
	}
	return spec, nil
}

func (s *Spec) String() string { return s.text }

func (s *Spec) matches(v version) bool {
	if s.exact != nil {
		// A dev build may be named without its commit hash.
		return v.text == s.exact.text || v.stage == dev && s.exact.local == "" && v.Compare(*s.exact) == 0
	}
	return v.Channel() == s.channel && slices.Equal(v.numbers[:len(s.line)], s.line)
}

// ceiling returns an upper bound on the versions that the spec matches.
func (s *Spec) ceiling() version {
	if s.exact != nil {
		return *s.exact
	}
	v := version{numbers: [3]int{math.MaxInt, math.MaxInt, math.MaxInt}, stage: final}
	copy(v.numbers[:], s.line)
	return v
}

// namesALine reports whether the spec is narrower than a channel.
func (s *Spec) namesALine() bool { return s.exact != nil || s.line != nil }

// Narrows reports whether the spec has only some of the versions that wider will have, as "stable@7.14" has of "stable".
func (s *Spec) Narrows(wider *Spec) bool {
	return s.channel == wider.channel && len(s.line) > len(wider.line)
}

// Channel returns the channel in which the spec's versions are published.
func (s *Spec) Channel() string { return s.channel }

// IsExact reports whether the spec names one version, as "7.14.1" does and "stable@7.14" does not.
func (s *Spec) IsExact() bool { return s.exact != nil }

// Pins reports whether the spec matches the given version and no other.
func (s *Spec) Pins(version string) bool {
	v, isVersion := parseVersion(version)
	return s.exact != nil && isVersion && s.matches(v)
}

// IsSame reports whether two specs name the same versions, as "latest" and "nightly" do.
func (s *Spec) IsSame(other *Spec) bool {
	if s.exact != nil || other.exact != nil {
		return s.exact != nil && other.Pins(s.exact.text)
	}
	return s.channel == other.channel && slices.Equal(s.line, other.line)
}
