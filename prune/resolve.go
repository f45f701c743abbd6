package prune

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/release"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A job is the Options, checked and parsed.
type job struct {
	opts *Options
	*events
	upgrade *upgrade // nil for Run

	destination *setup.Destination
	format      archive.Format
	move        plan.Move
	sha256      string
	rules       *rules.Rules
	filter      *rules.Filter

	// isPlain is for a second attempt. It does not seek, and uses no index but one that
	// Options.Index names as a file.
	isPlain bool
}

// resolve finds all that is wrong with a call and needs no data to tell.
func resolve(ctx context.Context, o *Options, events *events, up *upgrade) (j *job, err error) {
	j = &job{opts: o, events: events, upgrade: up, destination: o.destination(events.warn)}
	j.destination.IsUpgrade = up != nil
	if err := checkOptions(o); err != nil {
		return nil, err
	}
	if j.format, err = j.destination.Check(); err != nil {
		return nil, err
	}
	if j.move, err = plan.NewMove(o.StripComponents, o.Prefix); err != nil {
		return nil, err
	}
	if j.sha256, err = parseDigest(o.SHA256); err != nil {
		return nil, err
	}
	if o.Seek && j.sha256 != "" && o.Index == "" {
		return nil, errSeekAndDigest()
	}
	if j.rules, err = setup.GivenRules(ctx, o.Rules, o.RulesFile); err != nil {
		return nil, err
	}
	lists, from := targetLists(ctx, o)
	if up != nil && up.inheritsTargets {
		from = FromReceipt
	}
	_, selection, err := setup.Choice{Rules: j.rules, Targets: lists, AllowUnknown: o.AllowUnknown, Warn: j.warn}.Select(ctx)
	if err != nil {
		return nil, err
	}
	j.filter, err = j.rules.NewFilter(rules.Policy{Selection: selection, Kpack: rules.Kpack(o.Kpack), Profile: o.Profile, Only: o.Only, Keep: o.Keep, Drop: o.Drop})
	if err != nil {
		return nil, err
	}
	j.say(Message{Kind: MessageTargets, Text: selection.String(), From: from})
	if components := j.filter.Components(); len(components) > 0 {
		j.note("components, with those that they need: " + strings.Join(components, ", "))
	}
	return j, nil
}

func checkOptions(o *Options) error {
	switch {
	case o.Threads < 0, o.Connections < 0, o.StallTimeout < 0, o.LimitRate < 0, o.MaxAge < 0, o.MaxSize < 0:
		return fault.Usage("--threads, --connections, --stall-timeout, --limit-rate, --max-age and --max-size cannot be negative")
	case o.Connections > fetch.MaxConnections:
		return fault.Usage("--connections %d is past the limit of %d", o.Connections, fetch.MaxConnections)
	}
	source := osfile.Use{Role: "SOURCE", Path: o.Source, Stream: o.Input}
	if release.IsSpec(o.Source) {
		source = osfile.Use{}
	} else if i := slices.Index([]bool{o.Mirror != "", o.Platform != "", o.Tarball != "", o.MaxAge != 0}, true); i >= 0 {
		return fault.Usage("--%s applies only when SOURCE is a release", []string{"mirror", "platform", "tarball", "max-age"}[i]).
			WithHint("leave it out, or name a release, such as stable or nightly")
	}
	for _, place := range []string{o.Source, o.Index} {
		if _, err := fetch.ParseURL(place); err != nil && fetch.IsURL(place) {
			return err
		}
	}
	if err := fetch.CheckHeader(o.Header); err != nil {
		return err
	}
	index := osfile.Use{Role: "--index", Path: o.Index}
	if isShelf(o.Index) { // which is only added to
		index = osfile.Use{}
	}
	return osfile.CheckDistinct([]osfile.Use{source, {Role: "--rules", Path: o.RulesFile}}, []osfile.Use{o.destination(nil).Use(), index})
}

func targetLists(ctx context.Context, o *Options) ([]string, TargetOrigin) {
	switch {
	case len(text.SplitList(o.Targets)) > 0:
		return o.Targets, FromOptions
	case o.DryRun && len(DetectGPUs(ctx, nil)) == 0:
		return []string{"all"}, FromInput
	}
	return []string{"native"}, FromMachine
}

// listTargets returns a selection as a list that gives the same files.
func listTargets(selection *rules.Selection) []string {
	if !selection.All && len(selection.Targets) > 0 {
		return selection.Targets
	}
	return []string{selection.String()}
}

func (j *job) newReport() Report {
	policy := j.filter.Policy()
	return Report{
		FormatVersion: reportVersion, Targets: append([]string{}, policy.Selection.Targets...), InputTargets: []string{},
		Kpack: Kpack(policy.Kpack), Profile: policy.Profile, Only: policy.Only, Parts: []Part{}, Components: []ComponentPart{},
	}
}

// parseDigest also takes a line of sha256sum, and the sha256: of registries.
func parseDigest(s string) (string, error) {
	words := strings.Fields(strings.TrimPrefix(strings.ToLower(strings.TrimLeft(s, "\ufeff \t")), "sha256:"))
	if len(words) == 0 {
		return "", nil
	}
	if digest, err := hex.DecodeString(words[0]); err != nil || len(digest) != 32 {
		return "", fault.Usage("the value of --sha256 is not a SHA-256").WithHint("it takes 64 hex digits")
	}
	return words[0], nil
}

// LoadRules returns the built-in rules together with those of the file at path,
// which may be "".
func LoadRules(ctx context.Context, path string) (*rules.Rules, error) {
	if path == "" {
		return rules.Parse(nil) // not the copy that runs share, since the caller could change it
	}
	rs, err := setup.LoadRules(ctx, path)
	return rs, setup.Explain(ctx, err)
}

// DetectGPUs returns the targets of this machine's AMD GPUs, and those that
// HSA_OVERRIDE_GFX_VERSION makes them pass for. It needs no ROCm. onWarning may be nil.
func DetectGPUs(ctx context.Context, onWarning func(string)) []string {
	return gpu.Detect(ctx, setup.OrSilence(onWarning))
}
