package update

import (
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/rules"
)

// newRecipe returns what a receipt says of a job, without the facts that only its input can tell. A GPU that was
// only detected is listed as a request if it is among served, so that a later run does not require a GPU that
// the input lacks.
func newRecipe(r Request, job pipeline.Job, served []string) receipt.Recipe {
	policy := job.Filter.Policy()
	recipe := receipt.Recipe{
		Request: &receipt.Request{Source: receipt.Name(job.Source.Repeatable())},
		Options: receipt.Choices{
			Targets: listTargets(policy.Selection), Kpack: string(policy.Kpack), Rules: job.Rules.Digest(),
		},
	}
	for _, setting := range remembered(storable(r.Settings, job, served), &recipe) {
		setting.store()
	}
	return recipe
}

// recipeFor is newRecipe with the name of the input. old is the receipt of the install, or nil.
func recipeFor(in *source.Input, old *receipt.Receipt, r Request, job pipeline.Job, served []string) receipt.Recipe {
	recipe := newRecipe(r, job, served)
	recipe.Source, recipe.Version, recipe.Wheels = in.Name, in.Version, in.Wheels
	if job.Source.Kind == source.Missing && old != nil && old.Request != nil {
		// The source file is gone, and this run has no need to read it. Keep the old source in the receipt for a
		// later upgrade.
		recipe.Request.Source = old.Request.Source
	}
	return recipe
}

// storable returns the settings in the form that a receipt stores: normalised, with absolute paths and without
// secrets, so that a later run from any directory can repeat them.
func storable(s pipeline.Settings, job pipeline.Job, served []string) *pipeline.Settings {
	policy := job.Filter.Policy()
	s.Only, s.Profile, s.Keep, s.Drop = policy.Only, policy.Profile, policy.Keep, policy.Drop
	s.Kpack, s.SHA256 = rules.Kpack(text.Fold(string(s.Kpack))), job.Reading.SHA256
	s.RulesFile, s.Index = source.RepeatablePath(s.RulesFile), job.Reading.Index.Repeatable()
	if s.Mirror != "" || job.Source.Kind != source.Release {
		s.DefaultMirror = "" // it was not used
	}
	s.Mirror, s.DefaultMirror = storableMirror(s.Mirror), storableMirror(s.DefaultMirror)

	s.Targets = nil
	for _, request := range policy.Selection.Requests {
		isServed := slices.ContainsFunc(served, func(t string) bool { return rules.BaseTarget(t) == request.Name })
		if request.Detected && !isServed {
			continue
		}
		s.Targets = append(s.Targets, request.Name)
		if _, isKnown := job.Rules.Targets[request.Name]; request.Detected && !isKnown {
			s.AllowUnknown = true
		}
	}
	if policy.Selection.All || len(s.Targets) == 0 {
		s.Targets = listTargets(policy.Selection)
	}
	return &s
}

func storableMirror(mirror string) string {
	address, err := fetch.ParseURL(mirror)
	if err != nil {
		return fetch.Shown(mirror)
	}
	return strings.ReplaceAll(fetch.Redact(address), "%7Bchannel%7D", "{channel}")
}

// listTargets returns a list of target names that selects the same files as selection.
func listTargets(selection *rules.Selection) []string {
	if !selection.All && len(selection.Targets) > 0 {
		return selection.InstructionSets()
	}
	return []string{selection.String()}
}

// servedBy returns the targets for which an install has kernels. A recipe needs them only if some target was
// detected rather than named, so otherwise it returns nil.
func servedBy(old *receipt.Receipt, job pipeline.Job) []string {
	requests := job.Filter.Policy().Selection.Requests
	if !slices.ContainsFunc(requests, func(r rules.Request) bool { return r.Detected }) {
		return nil
	}
	return old.TargetsWithKernels(job.Rules)
}

// flagsFor returns the flags that ask for the components, packs and profile of choices.
func flagsFor(choices receipt.Choices) (flags []string) {
	if choices.Only != nil {
		flags = []string{"--only", text.ShellWord(strings.Join(choices.Only, ","))}
	}
	return append(flags, "--kpack", choices.Kpack, "--profile", text.ShellWord(choices.Profile))
}
