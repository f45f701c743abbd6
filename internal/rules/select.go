package rules

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// ErrUnknownTarget is the cause when a list names a target that no rule knows.
var ErrUnknownTarget = errors.New("unknown target")

// A Selection is the targets that a user asked for.
type Selection struct {
	All      bool     // whatever the input has
	Targets  []string // sorted
	Requests []Request
}

// A Request is one item of a target list. The input must have one of its members.
type Request struct {
	Name    string
	Members []string
}

// Has reports whether the target is selected.
func (s *Selection) Has(target string) bool { return s.All || slices.Contains(s.Targets, target) }

// String lists the targets, each family with its members.
func (s *Selection) String() string {
	if s.All {
		return "all"
	}
	items := make([]string, len(s.Requests))
	for i, request := range s.Requests {
		if items[i] = request.Name; !slices.Equal(request.Members, []string{request.Name}) {
			items[i] += " [" + strings.Join(request.Members, " ") + "]"
		}
	}
	return strings.Join(items, ", ")
}

// SelectOptions says how to read target lists.
type SelectOptions struct {
	AllowUnknown bool                     // accept a well-formed target that no rule knows
	Native       func() ([]string, error) // finds the targets for "native" and "auto"
}

// Select reads lists of targets as build systems, rocminfo and people spell them.
func (r *Rules) Select(lists []string, opts SelectOptions) (*Selection, error) {
	if strings.Contains(strings.Join(lists, " "), "://") { // not repeated, as it may hold a secret
		return nil, fault.Usage("a list of targets holds a URL").WithHint("quote the variable after -t; it may be empty")
	}
	s := &Selection{}
	for _, item := range SplitList(lists) {
		requests, err := r.request(item, opts)
		if errors.Is(err, ErrUnknownTarget) && !strings.Contains(fold(item), "gfx") {
			if found := r.Search(strings.Join(lists, " ")); len(found) == 1 {
				err = fault.Usage("%w", err).WithHint("did you mean %s?", found[0])
			}
		}
		if err != nil {
			return nil, err
		}
		for _, request := range requests {
			if request.Members == nil {
				s.All = true
			} else if !slices.ContainsFunc(s.Requests, func(q Request) bool { return q.Name == request.Name }) {
				s.Requests = append(s.Requests, request)
				s.Targets = append(s.Targets, request.Members...)
			}
		}
	}
	s.Targets = SortTargets(s.Targets)
	return s, nil
}

// SplitList returns the items of target lists. Quotes and brackets that a shell,
// JSON or YAML left in count as separators.
func SplitList(lists []string) []string {
	return strings.FieldsFunc(strings.Join(lists, " "), func(c rune) bool {
		return unicode.IsSpace(c) || strings.ContainsRune(",;\"'[]\ufeff", c)
	})
}

// request reads one item. "all" is a request without members.
func (r *Rules) request(item string, opts SelectOptions) ([]Request, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(fold(item), "device-"), "amdgcn-amd-amdhsa--")
	family, _, _ := strings.Cut(name, ":")
	if strings.HasSuffix(family, "x") {
		family += "-all"
	}
	base, wellFormed := baseTarget(name)
	_, known := r.Targets[base]
	switch {
	case name == "all":
		return []Request{{Name: name}}, nil
	case name == "native" || name == "auto":
		// What the machine reports is no typo, so it need not be known.
		targets, err := opts.Native()
		var requests []Request
		for _, target := range targets {
			requests = append(requests, Request{target, []string{target}})
		}
		return requests, err
	case r.Families[family] != nil:
		return []Request{{displayFamily(family), r.Families[family]}}, nil
	case known, wellFormed && opts.AllowUnknown:
		return []Request{{base, []string{base}}}, nil
	}

	err := fault.Usage("%w %.80q", ErrUnknownTarget, item)
	switch nearest := r.nearest(name); {
	case nearest != "" && wellFormed:
		return nil, err.WithHint("did you mean %s? For a GPU newer than this release, add --allow-unknown", nearest)
	case nearest != "":
		return nil, err.WithHint("did you mean %s?", nearest)
	}
	return nil, err.WithHint(`"rocm-prune targets" lists them, and finds one by product name`)
}

var spelledTarget = regexp.MustCompile(`^(` + targetPattern + `)` + variantPattern + `$`)

// baseTarget returns a target without its variant.
func baseTarget(name string) (string, bool) {
	groups := spelledTarget.FindStringSubmatch(name)
	if groups == nil {
		return "", false
	}
	return groups[1], true
}

// nearest returns the target or family that name is most likely a slip for.
func (r *Rules) nearest(name string) string {
	const maxEdits = 2
	if len(name) > 64 {
		return ""
	}
	best, bestCost := "", 2*maxEdits+1
	for _, known := range slices.Concat(r.TargetNames(), slices.Sorted(maps.Keys(r.Families))) {
		cost := 2 * levenshtein.ComputeDistance(name, known)
		if known == "gfx"+name || isSwap(name, known) {
			cost = 1 // likelier than a wrong digit
		}
		if cost < bestCost {
			best, bestCost = known, cost
		}
	}
	return displayFamily(best)
}

// isSwap reports whether a and b differ by swapping two neighbours.
func isSwap(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
