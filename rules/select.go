package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// A TargetError reports a name in a list of targets that no rule knows.
type TargetError struct {
	Name       string
	Nearest    string // the name for which Name may be a typo, or ""
	WellFormed bool   // SelectOptions.AllowUnknown would accept it

	// Candidates lists the targets, each with a product, if Name is a part of the names of several.
	Candidates []string
}

func (e *TargetError) Error() string {
	if e.Candidates != nil {
		return fmt.Sprintf("%.80q fits several targets: %s", e.Name, strings.Join(e.Candidates, ", "))
	}
	return fmt.Sprintf("unknown target %.80q", e.Name)
}

// Unwrap makes the error match the usage error of packages prune and archive.
func (e *TargetError) Unwrap() error { return fault.ErrUsage }

// Hint returns a remedy, or "".
func (e *TargetError) Hint() string {
	if e.Nearest == "" {
		return ""
	}
	return "did you mean " + e.Nearest + "?"
}

// A Selection is the targets that a user asked for. The zero Selection is "none".
type Selection struct {
	All      bool     // every target that the input has
	Targets  []string // sorted
	Requests []Request
}

// A Request is one item of a target list. The input must have one of its members.
type Request struct {
	Name    string
	Members []string

	// Detected is set for a GPU that was found and not named. The run succeeds
	// if the input serves at least one such GPU.
	Detected bool
}

func (r Request) isSingle() bool { return slices.Equal(r.Members, []string{BaseTarget(r.Name)}) }

// InstructionSets returns the instruction sets that the request names: a
// family's members, or a single name such as gfx1250-strict.
func (r Request) InstructionSets() []string {
	if r.isSingle() {
		return []string{r.Name}
	}
	return r.Members
}

// Accepts reports whether code for an instruction set satisfies the request. A
// target that was named by itself must match exactly. A family accepts both
// gfx1250 and gfx1250-strict. So does a detected GPU, since the driver does not
// say which of the two it is.
func (r Request) Accepts(instructionSet string) bool {
	if r.isSingle() && !r.Detected {
		return instructionSet == r.Name
	}
	return slices.Contains(r.Members, BaseTarget(instructionSet))
}

// InstructionSets returns the selection in the form that a compiler takes. It
// differs from Targets only for a name such as gfx1250-strict, which Targets
// lists as gfx1250.
func (s *Selection) InstructionSets() []string {
	names := []string{}
	for _, request := range s.Requests {
		names = append(names, request.InstructionSets()...)
	}
	return SortTargets(names)
}

// Has reports whether the target is selected.
func (s *Selection) Has(target string) bool { return s.All || slices.Contains(s.Targets, target) }

// IsNone reports whether the user asked for no target at all. It is false for a
// nil Selection, which means that the user did not say.
func (s *Selection) IsNone() bool { return s != nil && !s.All && len(s.Requests) == 0 }

// String lists the targets, each family with its members.
func (s *Selection) String() string {
	if s.All {
		return "all"
	}
	if s.IsNone() {
		return "none"
	}
	items := make([]string, len(s.Requests))
	for i, request := range s.Requests {
		items[i] = request.Name
		if !request.isSingle() {
			items[i] += " [" + strings.Join(request.Members, " ") + "]"
		}
	}
	return strings.Join(items, ", ")
}

// SelectOptions says how to read target lists.
type SelectOptions struct {
	AllowUnknown bool                     // accept a well-formed target that no rule knows
	Native       func() ([]string, error) // finds the targets for "native" and "auto"; nil finds none
}

// Select reads lists of targets as build systems, rocminfo and people spell them.
// A product's name, such as "RX 7900 XTX", stands for its target.
func (r *Rules) Select(lists []string, opts SelectOptions) (*Selection, error) {
	if strings.Contains(strings.Join(lists, " "), "://") { // the message omits the URL, which may hold a secret
		return nil, fault.Usage("a list of targets holds a URL").WithHint("quote the variable that holds the list; it may be empty")
	}
	s := &Selection{}
	products := sync.OnceValue(r.products)
	for _, item := range r.items(lists) {
		requests, err := r.request(item, opts)
		if unknown, ok := errors.AsType[*TargetError](err); ok && r.isProductWord(item) {
			requests, err = r.requestProducts(products(), item)
		} else if ok {
			unknown.Nearest = r.nearest(targetName(item))
		}
		if err != nil {
			return nil, err
		}
		for _, request := range requests {
			s.add(request)
		}
	}
	if items := text.SplitList(lists); len(items) > 0 && !slices.ContainsFunc(items, func(item string) bool { return text.Fold(item) != cpuAgent }) {
		return nil, fault.Usage("no targets: %s is the CPU", cpuAgent).WithHint("name a GPU, such as gfx1151")
	}
	s.Targets = SortTargets(s.Targets)
	return s, nil
}

// items splits lists into targets and products' names. Spaces separate targets,
// but only the other separators end a name.
func (r *Rules) items(lists []string) (items []string) {
	isSeparator := func(c rune) bool { return strings.ContainsRune(",;\r\n\"'", c) }
	for part := range strings.FieldsFuncSeq(strings.Join(lists, ","), isSeparator) {
		for words := text.SplitList([]string{part}); len(words) > 0; {
			n := 1
			for r.isProductWord(words[0]) && n < len(words) && r.isProductWord(words[n]) {
				n++
			}
			items, words = append(items, strings.Join(words[:n], " ")), words[n:]
		}
	}
	return items
}

// isProductWord reports whether a word is neither a target nor meant as one.
func (r *Rules) isProductWord(word string) bool {
	if strings.Contains(text.Fold(word), "gfx") {
		return false
	}
	_, err := r.request(word, SelectOptions{})
	return err != nil
}

func (r *Rules) requestProducts(all []product, phrase string) (requests []Request, err error) {
	targets, err := r.targetsOfProducts(all, phrase)
	if unknown, ok := errors.AsType[*TargetError](err); ok && unknown.Nearest == "" && unknown.Candidates == nil {
		unknown.Nearest = r.nearest(text.Fold(strings.Fields(phrase)[0])) // as for gxf1100
	}
	for _, target := range targets {
		requests = append(requests, Request{Name: target, Members: []string{target}})
	}
	return requests, err
}

func (s *Selection) add(request Request) {
	i := slices.IndexFunc(s.Requests, func(q Request) bool { return q.Name == request.Name })
	switch {
	case request.Members == nil:
		s.All = true
	case i >= 0:
		s.Requests[i].Detected = s.Requests[i].Detected && request.Detected
	default:
		s.Requests, s.Targets = append(s.Requests, request), append(s.Targets, request.Members...)
	}
}

// Two names turn up in lists of targets, and have no files of their own.
const (
	cpuAgent     = "gfx000"      // as rocm_agent_enumerator prints it
	portableCode = "amdgcnspirv" // portable code, whose packs all targets share
)

var oneTargetFamily = regexp.MustCompile(`^(` + targetPattern + `)-(?:all|dgpu|dcgpu|igpu)$`)

// request reads one item. "all" is a request without members.
func (r *Rules) request(item string, opts SelectOptions) ([]Request, error) {
	name := targetName(item)
	family, _, _ := strings.Cut(name, ":")
	if strings.HasSuffix(family, "x") {
		family += "-all"
	}
	base, wellFormed := baseTarget(oneTargetFamily.ReplaceAllString(name, "$1"))
	_, known := r.Targets[base]
	switch {
	case name == "all":
		return []Request{{Name: name}}, nil
	case name == "none", name == cpuAgent, strings.HasSuffix(name, portableCode):
		return nil, nil
	case name == "native" || name == "auto":
		if opts.Native == nil {
			return nil, nil
		}
		// A detected target cannot be a typo, so it is accepted even if the rules
		// lack it.
		targets, err := opts.Native()
		var requests []Request
		for _, target := range targets {
			requests = append(requests, Request{Name: target, Members: []string{target}, Detected: true})
		}
		return requests, err
	case r.Families[family] != nil:
		return []Request{{Name: displayFamily(family), Members: r.Families[family]}}, nil
	case known, wellFormed && opts.AllowUnknown:
		return []Request{{Name: InstructionSet(name, base), Members: []string{base}}}, nil
	}
	return nil, &TargetError{Name: item, WellFormed: wellFormed}
}

// targetName returns an item in lower case, without the prefix that a tool may give a target.
func targetName(item string) string {
	return strings.TrimPrefix(strings.TrimPrefix(text.Fold(item), "device-"), "amdgcn-amd-amdhsa--")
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
