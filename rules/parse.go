package rules

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/rocm-prune/rocm-prune/internal/text"
)

const (
	// MaxFileSize is the limit on the bytes of a rules file.
	MaxFileSize = 1 << 20

	// maxItems limits each kind of rule. Every path is tried against every
	// pattern, and a file of a legal size could hold enough to stall a run.
	maxItems = 1000

	formatVersion = 2
)

// TOML returns the rules as a file, without comments.
func (r *Rules) TOML() (string, error) {
	encoded, err := toml.Marshal(r)
	return string(encoded), err
}

// Parse returns the built-in rules, merged with the user's rules file in extra,
// which may be nil. The file is UTF-8, or UTF-16 with its byte order mark, of
// at most [MaxFileSize].
func Parse(extra []byte) (*Rules, error) {
	r := &Rules{
		Version: formatVersion, digest: fmt.Sprintf("%x", sha256.Sum256(append([]byte(builtin), extra...))),
		Targets: map[string]Target{}, Families: map[string][]string{}, Stores: map[string]Store{},
		Packs: map[string]Pack{}, Profiles: map[string]Profile{}, Channels: map[string]Channel{},
		Components: map[string]Component{}, claims: new(claims),
		Libraries: Libraries{Opens: map[string][]string{}},
	}
	for _, source := range [][]byte{[]byte(builtin), extra} {
		if source == nil {
			continue
		}
		f, err := decode(source)
		if err != nil {
			return nil, err
		}
		r.add(f)
	}
	if err := r.validate(); err != nil {
		return nil, err
	}
	if err := r.compileStores(); err != nil {
		return nil, err
	}
	return r, nil
}

func decode(source []byte) (*Rules, error) {
	if len(source) > MaxFileSize {
		return nil, errors.New("it is larger than the limit of 1 MiB for a rules file")
	}
	source, err := text.Decode(source)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(source, 0) >= 0 {
		return nil, errors.New("it is not text, or is UTF-16 without a byte order mark; save it as UTF-8")
	}
	// Text copied from a web page may have no-break spaces, or a Markdown code
	// fence.
	source = bytes.ReplaceAll(source, []byte("\u00a0"), []byte(" "))
	if bytes.HasPrefix(bytes.TrimSpace(source), []byte("```")) {
		return nil, errors.New("it starts with a Markdown code fence; remove the lines with ```")
	}
	// The TOML parser's time is quadratic in the number of keys in a table.
	if bytes.Count(source, []byte("="))+bytes.Count(source, []byte("[")) > 10*maxItems {
		return nil, fmt.Errorf("it has more than the limit of %d keys and tables", 10*maxItems)
	}
	var f Rules
	err = toml.NewDecoder(bytes.NewReader(source)).DisallowUnknownFields().Decode(&f)
	if f.Version > formatVersion {
		return nil, fmt.Errorf("it has format version %d, which needs a newer rocm-prune", f.Version)
	}
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return nil, fmt.Errorf("line %d: unknown key %q", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		if strings.Contains(syntax.Error(), "Rules.Version") {
			return nil, fmt.Errorf("line %d: the version must be a number, without quotes", line)
		}
		return nil, fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(syntax.Error(), "toml: "))
	}
	if err != nil {
		return nil, err
	}
	if f.Version < 1 {
		return nil, fmt.Errorf("it must start with the line: version = 1, or version = %d", formatVersion)
	}
	return &f, nil
}

// add merges more into r: lists grow, and single values are replaced.
func (r *Rules) add(more *Rules) {
	r.Top, r.Unbuilt = append(r.Top, more.Top...), append(r.Unbuilt, folded(more.Unbuilt)...)
	merge(r.Targets, more.Targets, func(a, b Target) Target {
		return Target{cmp.Or(b.Tarball, a.Tarball), slices.Concat(a.Products, b.Products)}
	})
	merge(r.Families, more.Families, func(a, b []string) []string { return SortTargets(append(a, folded(b)...)) })
	merge(r.Stores, more.Stores, func(a, b Store) Store {
		return Store{
			slices.Concat(a.Dirs, b.Dirs), slices.Concat(a.Owned, b.Owned),
			slices.Concat(a.Libraries, folded(b.Libraries)), a.Required || b.Required, slices.Concat(a.Unbuilt, folded(b.Unbuilt)),
		}
	})
	merge(r.Packs, more.Packs, func(a, b Pack) Pack {
		return Pack{a.BLAS || b.BLAS, slices.Concat(a.Libraries, folded(b.Libraries))}
	})
	merge(r.Profiles, more.Profiles, func(a, b Profile) Profile {
		return Profile{slices.Concat(a.Drop, b.Drop), slices.Concat(a.Keep, b.Keep),
			slices.Concat(a.DropComponents, folded(b.DropComponents))}
	})
	r.Places = append(r.Places, text.Without(more.Places, r.Places)...) // each counts once for every component
	merge(r.Components, more.Components, func(a, b Component) Component {
		return Component{
			cmp.Or(b.About, a.About), slices.Concat(a.Needs, folded(b.Needs)), slices.Concat(a.BuildNeeds, folded(b.BuildNeeds)),
			slices.Concat(a.Names, b.Names), slices.Concat(a.Paths, b.Paths),
		}
	})
	r.Libraries.Optional = append(r.Libraries.Optional, folded(more.Libraries.Optional)...)
	merge(r.Channels, more.Channels, func(a, b Channel) Channel {
		return Channel{
			cmp.Or(b.URL, a.URL), cmp.Or(b.LegacyURL, a.LegacyURL), cmp.Or(b.LegacyBelow, a.LegacyBelow),
			cmp.Or(b.WheelsURL, a.WheelsURL), cmp.Or(b.LegacyWheelsURL, a.LegacyWheelsURL),
		}
	})
	r.Wheels = r.Wheels.with(more.Wheels)
	r.Libraries.SystemLinux = append(r.Libraries.SystemLinux, folded(more.Libraries.SystemLinux)...)
	r.Libraries.SystemWindows = append(r.Libraries.SystemWindows, folded(more.Libraries.SystemWindows)...)
	merge(r.Libraries.Opens, more.Libraries.Opens, func(a, b []string) []string { return append(a, folded(b)...) })
}

func merge[V any](into, from map[string]V, join func(old, added V) V) {
	for _, name := range slices.Sorted(maps.Keys(from)) {
		into[text.Fold(name)] = join(into[text.Fold(name)], from[name])
	}
}

func folded(names []string) []string {
	out := make([]string, len(names))
	for i, name := range names {
		out[i] = text.Fold(name)
	}
	return out
}

func (r *Rules) validate() error {
	for _, name := range r.TargetNames() {
		if base, ok := baseTarget(name); !ok || base != name {
			return fmt.Errorf("target %q does not have the form of gfx90a or gfx1151", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Families)) {
		if len(r.Families[name]) == 0 {
			return fmt.Errorf("family %q has no members", name)
		}
		for _, member := range r.Families[name] {
			if _, ok := r.Targets[member]; !ok {
				return fmt.Errorf("family %q names %q, which is not under [targets]", name, member)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Profiles)) {
		patterns := slices.Concat(r.Profiles[name].Drop, r.Profiles[name].Keep)
		if err := checkPatterns(patterns); err != nil {
			return fmt.Errorf("profile %q: %w", name, err)
		}
		for _, component := range r.Profiles[name].DropComponents {
			if _, ok := r.Components[component]; !ok {
				return fmt.Errorf("profile %q drops %q, which is not under [components]", name, component)
			}
		}
	}
	if err := r.validateWheels(); err != nil {
		return err
	}
	return r.validateComponents()
}

func checkPatterns(patterns []string) error {
	if err := checkEncoding(patterns); err != nil {
		return err
	}
	return validatePatterns(patterns)
}

// checkEncoding refuses a path with a byte that was not UTF-8, as it would match
// nothing. In a comment or a product's name, such a byte does no harm.
func checkEncoding(paths []string) error {
	if i := slices.IndexFunc(paths, func(p string) bool { return strings.ContainsRune(p, utf8.RuneError) }); i >= 0 {
		return fmt.Errorf("%q is not UTF-8; save the file as UTF-8", paths[i])
	}
	return nil
}
