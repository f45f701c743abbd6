package prune

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/prune/release"
	"github.com/rocm-prune/rocm-prune/rules"
)

// remembered lists the options that an upgrade repeats, each paired with its
// field in the recipe. Storing, inheriting, clearing and comparing options all
// use this list. A new option that decides which files are kept belongs in the
// recipe's Options, and any other in its Request.
func remembered(o *Options, recipe *install.Recipe) []setting {
	choices, request := &recipe.Options, recipe.Request
	return []setting{
		listSetting("targets", &o.Targets, &request.Targets).shownAs(strings.Join(choices.Targets, ", ")),
		listSetting("only", &o.Only, &choices.Only).unsetAs("all"),
		textSetting("kpack", &o.Kpack, &request.Kpack).shownAs(choices.Kpack),
		textSetting("profile", &o.Profile, &choices.Profile),
		listSetting("keep", &o.Keep, &choices.Keep),
		listSetting("drop", &o.Drop, &choices.Drop),
		textSetting("rules", &o.RulesFile, &request.RulesFile).unsetAs("default"),
		valueSetting("allow-unknown", &o.AllowUnknown, &request.AllowUnknown),
		valueSetting("allow-missing", &o.AllowMissing, &choices.AllowMissing),
		valueSetting("strip-components", &o.StripComponents, &choices.StripComponents),
		textSetting("prefix", &o.Prefix, &choices.Prefix),
		textSetting("sha256", &o.SHA256, &request.SHA256),
		valueSetting("seek", &o.Seek, &request.Seek),
		textSetting("index", &o.Index, &request.Index),
		textSetting("mirror", &o.Mirror, &request.Mirror).unsetAs("default"),
		textSetting("platform", &o.Platform, &request.Platform).unsetAs("default"),
		textSetting("tarball", &o.Tarball, &request.Tarball).unsetAs("default"),
	}
}

// A setting pairs one field of Options with its field in a recipe.
type setting struct {
	flag    string
	words   string // the recipe's value, for messages; empty if unset
	store   func()
	inherit func() // copies the recipe's value to the option, unless the option is set
}

func (s setting) shownAs(outcome string) setting {
	s.words = outcome
	return s
}

// unsetAs names what an empty value means, where that is not "none".
func (s setting) unsetAs(meaning string) setting { return s.shownAs(cmp.Or(s.words, meaning)) }

func valueSetting[T bool | int](flag string, option, field *T) setting {
	return setting{flag, fmt.Sprint(*field), func() { *field = *option }, func() { *option = cmp.Or(*option, *field) }}
}

func textSetting[O, F ~string](flag string, option *O, field *F) setting {
	return setting{flag, string(*field), func() { *field = F(*option) }, func() { *option = cmp.Or(*option, O(*field)) }}
}

func listSetting(flag string, option, field *[]string) setting {
	return setting{flag, strings.Join(*field, ", "), func() { *field = *option }, func() {
		if len(text.SplitList(*option)) == 0 {
			*option = *field
		}
	}}
}

// recipe returns the run's recipe, without the facts that finalRecipe adds
// after reading. inputTargets are the targets for which the tarball has
// kernels.
func (j *job) recipe(t *source.Tarball, inputTargets []string) install.Recipe {
	policy := j.filter.Policy()
	recipe := install.Recipe{
		Source: t.Name, Version: t.Version, Request: &install.Request{Source: install.Name(j.source.Repeatable())},
		Options: install.Choices{Targets: listTargets(policy.Selection), Kpack: string(policy.Kpack), Rules: j.rules.Digest()},
	}
	if old := j.installed(); j.source.Kind == source.Missing && old != nil {
		// The source file is gone, and this run has no need to read it. Keep the old source in the
		// receipt for a later upgrade.
		recipe.Request.Source = old.Repeatable(false).Request.Source
	}
	for _, s := range remembered(j.repeatable(inputTargets), &recipe) {
		s.store()
	}
	return recipe
}

// choices returns the options that decide which files the run keeps.
func (j *job) choices() install.Choices { return j.recipe(new(source.Tarball), nil).Options }

// repeatable returns the options in the form that a receipt stores: normalised,
// with absolute paths and without secrets, so that a later run from any
// directory can repeat them.
func (j *job) repeatable(inputTargets []string) *Options {
	o, policy := *j.opts, j.filter.Policy()
	o.Only, o.Profile, o.Keep, o.Drop = policy.Only, policy.Profile, policy.Keep, policy.Drop
	o.Kpack, o.SHA256 = Kpack(text.Fold(string(o.Kpack))), j.sha256
	o.RulesFile, o.Index = source.RepeatablePath(o.RulesFile), j.place.Repeatable()
	if mirror, err := fetch.ParseURL(o.Mirror); err == nil {
		o.Mirror = strings.ReplaceAll(fetch.Redact(mirror), "%7Bchannel%7D", "{channel}")
	} else {
		o.Mirror = fetch.Shown(o.Mirror)
	}

	// A GPU that was only detected, and that the input lacks, must not be required next time.
	o.Targets = nil
	for _, r := range policy.Selection.Requests {
		if !r.Detected || slices.ContainsFunc(inputTargets, func(t string) bool { return rules.BaseTarget(t) == r.Name }) {
			_, isKnown := j.rules.Targets[r.Name]
			o.Targets, o.AllowUnknown = append(o.Targets, r.Name), o.AllowUnknown || r.Detected && !isKnown
		}
	}
	if policy.Selection.All || len(o.Targets) == 0 {
		o.Targets = listTargets(policy.Selection)
	}
	return &o
}

// changesBetween says in words how one recipe differs from another.
func changesBetween(old, next install.Recipe) (changes []string) {
	add := func(what, before, after string) {
		if before != after {
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", what, cmp.Or(before, "none"), cmp.Or(after, "none")))
		}
	}
	add("version", old.Version, next.Version)
	add("source", old.Source, next.Source)
	if release.IsSpec(string(old.Request.Source)) && release.IsSpec(string(next.Request.Source)) {
		add("release", string(old.Request.Source), string(next.Request.Source))
	}
	before := remembered(new(Options), &old)
	for i, after := range remembered(new(Options), &next) {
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
