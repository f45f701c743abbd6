package update

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

// remembered lists the settings that an install remembers, each paired with its field in the recipe. Storing,
// inheriting, clearing and comparing them all use this list. A new setting that decides which files are kept
// belongs in the recipe's Options, and any other in its Request.
func remembered(s *pipeline.Settings, recipe *receipt.Recipe) []setting {
	choices, request := &recipe.Options, recipe.Request
	mirror := cmp.Or(request.Mirror, request.DefaultMirror, "default")
	return []setting{
		listSetting("targets", &s.Targets, &request.Targets).shownAs(strings.Join(choices.Targets, ", ")),
		listSetting("only", &s.Only, &choices.Only).unsetAs("all"),
		textSetting("kpack", &s.Kpack, &request.Kpack).shownAs(choices.Kpack),
		textSetting("profile", &s.Profile, &choices.Profile),
		listSetting("keep", &s.Keep, &choices.Keep),
		listSetting("drop", &s.Drop, &choices.Drop),
		textSetting("rules", &s.RulesFile, &request.RulesFile).unsetAs("default"),
		valueSetting("allow-unknown", &s.AllowUnknown, &request.AllowUnknown),
		valueSetting("allow-missing", &s.AllowMissing, &choices.AllowMissing),
		valueSetting("strip-components", &s.StripComponents, &choices.StripComponents),
		textSetting("prefix", &s.Prefix, &choices.Prefix),
		textSetting("sha256", &s.SHA256, &request.SHA256),
		valueSetting("wheels", &s.Wheels, &request.Wheels),
		valueSetting("seek", &s.Seek, &request.Seek),
		textSetting("index", &s.Index, &request.Index),
		textSetting("mirror", &s.Mirror, &request.Mirror).shownAs(mirror),
		textSetting("mirror", &s.DefaultMirror, &request.DefaultMirror).shownAs(""),
		textSetting("platform", &s.Platform, &request.Platform).unsetAs("default"),
		textSetting("tarball", &s.Tarball, &request.Tarball).unsetAs("default"),
	}
}

// A setting pairs one field of the Settings with its field in a recipe.
type setting struct {
	flag    string
	words   string // the recipe's value, for messages; empty if unset
	store   func()
	inherit func() // copies the recipe's value to the Settings, unless it is set there
}

func (s setting) shownAs(words string) setting {
	s.words = words
	return s
}

// unsetAs names what an empty value means, where that is not "none".
func (s setting) unsetAs(meaning string) setting { return s.shownAs(cmp.Or(s.words, meaning)) }

func valueSetting[T bool | int](flag string, option, field *T) setting {
	return setting{
		flag: flag, words: fmt.Sprint(*field),
		store:   func() { *field = *option },
		inherit: func() { *option = cmp.Or(*option, *field) },
	}
}

func textSetting[O, F ~string](flag string, option *O, field *F) setting {
	return setting{
		flag: flag, words: string(*field),
		store:   func() { *field = F(*option) },
		inherit: func() { *option = cmp.Or(*option, O(*field)) },
	}
}

func listSetting(flag string, option, field *[]string) setting {
	return setting{
		flag: flag, words: strings.Join(*field, ", "),
		store: func() { *field = *option },
		inherit: func() {
			if isBlank(*option) {
				*option = *field
			}
		},
	}
}

// inherit fills the unset settings from a recipe, skipping the flags in except.
func inherit(s *pipeline.Settings, recipe receipt.Recipe, except []string) error {
	var flags []string
	for _, setting := range remembered(s, &recipe) {
		flags = append(flags, setting.flag)
		if !slices.Contains(except, setting.flag) {
			setting.inherit()
		}
	}
	if unknown := text.Without(except, flags); len(unknown) > 0 {
		return fault.Usage("an install does not remember %q, so that cannot be cleared", unknown[0]).
			WithHint("it remembers %s", strings.Join(slices.Compact(flags), ", "))
	}
	return nil
}

// changesBetween says in words how one recipe differs from another.
func changesBetween(old, next receipt.Recipe) (changes []string) {
	add := func(what, before, after string) {
		if before != after {
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", what, cmp.Or(before, "none"), cmp.Or(after, "none")))
		}
	}
	add("version", old.Version, next.Version)
	add("source", old.Source, next.Source)
	oldSource, nextSource := parseSource(string(old.Request.Source)), parseSource(string(next.Request.Source))
	if oldSource.Kind == source.Release && nextSource.Kind == source.Release {
		add("release", oldSource.Text, nextSource.Text)
	}
	before := remembered(new(pipeline.Settings), &old)
	for i, after := range remembered(new(pipeline.Settings), &next) {
		what := "--" + after.flag
		if after.flag == "targets" {
			what = after.flag
		}
		add(what, before[i].words, after.words)
	}
	if old.Options.Rules != next.Options.Rules {
		changes = append(changes, "rules: they have changed since the install was made")
	}
	return changes
}
