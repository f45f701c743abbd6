package rules

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// A target is a major version and two hex digits. Majors run from 6 to 9 and on
// from 10, so the first digit gives the length: gfx90a68 and gfx110060 can be
// split without a list of targets, and a target never heard of is still found.
const (
	targetPattern  = `gfx(?:[6-9]|[1-5][0-9])[0-9][0-9a-f]`
	genericPattern = `gfx[0-9]+(?:(?:-[0-9]+)?-generic|[xX]|-[0-9])`
	variantPattern = `(?:[-:_](?:xnack|sramecc)[-+p_]?|[-_]strict|v[0-9]|(?:-[a-z][0-9])+)*`
)

// A matcher is one compiled pattern of a store.
type matcher struct {
	store    string
	pattern  *regexp.Regexp
	target   int      // the group that captures it
	literals []string // that every match has; looking for them is far cheaper than matching
}

// literalsOf returns pieces of text that each match of an expression contains.
func literalsOf(expression *syntax.Regexp) (literals []string) {
	switch expression.Op {
	case syntax.OpLiteral:
		if expression.Flags&syntax.FoldCase == 0 && !slices.Contains(expression.Rune, utf8.RuneError) { // which matches any invalid byte
			return []string{string(expression.Rune)}
		}
	case syntax.OpConcat, syntax.OpCapture:
		for _, part := range expression.Sub {
			literals = append(literals, literalsOf(part)...)
		}
	}
	return literals
}

func (r *Rules) compileStores() error {
	r.storeOf = map[string]string{}
	placeholders := strings.NewReplacer("{target}", `(?P<target>`+targetPattern+`)`+variantPattern, "{generic}", `(?P<target>`+genericPattern+`)`)
	for _, name := range slices.Sorted(maps.Keys(r.Stores)) {
		if err := checkEncoding(slices.Concat(r.Stores[name].Dirs, r.Stores[name].Owned)); err != nil {
			return fmt.Errorf("store %q: %w", name, err)
		}
		for _, dir := range r.Stores[name].Dirs {
			r.storeOf[cleanPattern(dir)] = name
		}
		for _, owned := range r.Stores[name].Owned {
			if strings.Count(owned, "{target}")+strings.Count(owned, "{generic}") != 1 {
				return fmt.Errorf("store %q: the pattern %q must hold {target} once", name, owned)
			}
			if len(r.matchers) == maxItems || len(owned) > maxPatternSize {
				return fmt.Errorf("store %q: past the limit of %d patterns of %d bytes", name, maxItems, maxPatternSize)
			}
			pattern, err := regexp.Compile(`^(?s:` + placeholders.Replace(owned) + `)$`)
			if err != nil || pattern.SubexpIndex("target") < 0 {
				return fmt.Errorf("store %q: the pattern %q is not a valid regular expression", name, owned)
			}
			parsed, _ := syntax.Parse(pattern.String(), syntax.Perl) // it has just been compiled
			r.matchers = append(r.matchers, matcher{name, pattern, pattern.SubexpIndex("target"), literalsOf(parsed)})
		}
	}
	return nil
}

// A Class says where a path belongs. The zero Class is that of a common file.
type Class struct {
	Store  string
	Target string // empty if all targets share the path; may be a generic target or a family
}

// Classify returns the class of a path relative to ROCm's root.
func (r *Rules) Classify(name string) Class {
	if strings.Contains(name, "gfx") { // most paths can skip the regular expressions
		for _, m := range r.matchers {
			if slices.ContainsFunc(m.literals, func(literal string) bool { return !strings.Contains(name, literal) }) {
				continue
			}
			groups := m.pattern.FindStringSubmatch(name)
			if groups == nil {
				continue
			}
			if owner := r.ownerNamed(groups[m.target]); owner != "" {
				return Class{m.store, strings.Clone(owner)}
			}
		}
	}
	for dir := name; dir != ""; dir = dir[:max(0, strings.LastIndexByte(dir, '/'))] {
		if store, ok := r.storeOf[dir]; ok {
			return Class{Store: store}
		}
	}
	return Class{}
}

// ownerNamed returns the target or family that a file's name stands for. PyTorch
// writes the family gfx120X-all as gfx120x or as gfx12-0. For a family whose
// members are unknown it returns "", so that its files are kept.
func (r *Rules) ownerNamed(name string) string {
	family := strings.ToLower(name)
	switch {
	case strings.HasSuffix(family, "-generic"):
	case strings.HasSuffix(family, "x"):
		family += "-all"
	case strings.Contains(family, "-"):
		family = strings.ReplaceAll(family, "-", "") + "x-all"
	default:
		return name
	}
	if r.Families[family] == nil {
		return ""
	}
	return family
}

// strictSuffix marks an instruction set of its own. Its files are kept with those of the plain
// target, but neither runs the other's code.
const strictSuffix = "-strict"

// InstructionSet returns the instruction set of the file name, which belongs to
// target: the target itself, or a name such as gfx1250-strict.
func InstructionSet(name, target string) string {
	if strings.Contains(name, target+strictSuffix) || strings.Contains(name, target+"_strict") {
		return target + strictSuffix
	}
	return target
}

// BaseTarget returns the target under which an instruction set's files are
// kept, such as gfx1250 for gfx1250-strict.
func BaseTarget(instructionSet string) string {
	return strings.TrimSuffix(instructionSet, strictSuffix)
}

// PackStore is the store of the directory .kpack.
const PackStore = "kpack"

// PackKind returns the key under Packs of a file such as blas_lib_gfx942.kpack.
func PackKind(name string) string {
	kind, _, _ := strings.Cut(path.Base(name), "_")
	return kind
}
