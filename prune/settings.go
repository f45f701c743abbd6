package prune

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/codec"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/internal/ordered"
	"github.com/rocm-prune/rocm-prune/internal/output"
	"github.com/rocm-prune/rocm-prune/internal/release"
	"github.com/rocm-prune/rocm-prune/internal/rules"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
)

// settings is the Options, checked and parsed.
type settings struct {
	rules  *rules.Rules
	filter *rules.Filter
	move   tarstream.Move
	format codec.Format
	sha256 string
	query  *release.Query // nil unless the source is a release
}

func (r *run) threads() int { return ordered.Threads(r.opts.Threads) }

func (r *run) outputSpec() output.Spec {
	o := &r.opts
	return output.Spec{
		Writer: o.Output, File: o.OutputFile, Directory: o.Directory, DryRun: o.DryRun,
		Format: string(o.Format), Level: o.Level, Digest: o.Digests, MaxSize: o.MaxSize,
		Merge: o.Merge, StripWrapper: o.StripComponents == 0 && o.Prefix == "", Threads: o.Threads, Warn: r.warn,
	}
}

// settle finds all that is wrong with a call and needs no data to tell.
func (r *run) settle(ctx context.Context, spec output.Spec) (err error) {
	o := &r.opts
	switch {
	case o.Threads < 0, o.Connections < 0, o.StallTimeout < 0, o.MaxAge < 0, o.MaxSize < 0:
		return fault.Usage("--threads, --connections, --stall-timeout, --max-age and --max-size cannot be negative")
	case o.Connections > fetch.MaxConnections:
		return fault.Usage("--connections %d is past the limit of %d", o.Connections, fetch.MaxConnections)
	}
	if err := fetch.CheckHeader(o.Header); err != nil {
		return err
	}
	if r.format, err = spec.Check(); err != nil {
		return err
	}
	if r.move, err = tarstream.NewMove(o.StripComponents, o.Prefix); err != nil {
		return err
	}
	if r.sha256, err = parseDigest(o.SHA256); err != nil {
		return err
	}
	if r.rules, err = rules.Load(o.RulesFile); err != nil {
		return err
	}
	selection, err := r.selectTargets(ctx)
	if err != nil {
		return err
	}
	policy := rules.Policy{Selection: selection, Kpack: rules.Kpack(o.Kpack), Profile: o.Profile, Keep: o.Keep, Drop: o.Drop}
	if r.filter, err = r.rules.NewFilter(policy); err != nil {
		return err
	}
	r.report.Targets, r.report.InputTargets = append([]string{}, selection.Targets...), []string{}
	r.report.Kpack, r.report.Profile = Kpack(r.filter.Kpack), r.filter.Profile
	if err := r.settleQuery(); err != nil {
		return err
	}
	r.say(MessageTargets, selection.String())
	return nil
}

func (r *run) selectTargets(ctx context.Context) (*rules.Selection, error) {
	lists := r.opts.Targets
	if len(rules.SplitList(lists)) == 0 {
		lists = []string{"native"}
		if r.opts.DryRun && len(gpu.Detect(ctx, func(string) {})) == 0 {
			lists = []string{"all"}
		}
	}
	return r.rules.Select(lists, rules.SelectOptions{
		AllowUnknown: r.opts.AllowUnknown,
		Native:       func() ([]string, error) { return gpu.Require(ctx, r.warn) },
	})
}

func (r *run) settleQuery() error {
	o := &r.opts
	spec, err := release.ParseSpec(o.Source)
	if spec == nil {
		given := []bool{o.Mirror != "", o.Platform != "", o.Tarball != "", o.MaxAge != 0}
		if i := slices.Index(given, true); i >= 0 && err == nil {
			return fault.Usage("--%s applies only when SOURCE is a release", []string{"mirror", "platform", "tarball", "max-age"}[i]).
				WithHint("leave it out, or name a release, such as stable or nightly")
		}
		return err
	}
	r.query = &release.Query{
		Spec: spec, Rules: r.rules, Selection: r.filter.Selection,
		Mirror: o.Mirror, Platform: o.Platform, Tarball: o.Tarball, MaxAge: o.MaxAge, Warn: r.warn,
	}
	return r.query.Check()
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
