package prune

import (
	"cmp"
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/catalog"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/internal/sink"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A job is the state of one call of Run, Install or Upgrade: the parsed
// options, and what the run has learned so far.
type job struct {
	opts *Options
	*events
	repeat *repeat // nil for Run

	source      source.Source
	place       catalog.Place // the parsed --index
	destination *sink.Destination
	format      archive.Format
	move        plan.Move
	sha256      string
	rules       *rules.Rules
	filter      *rules.Filter

	dir     *install.State // the destination directory; nil if the run neither changes nor inspects one
	indexes *catalog.Catalog

	report          Report
	hasOpenedOutput bool
	parting         sink.Parting // what the last attempt kept of its download
}

func newJob(o *Options, repeat *repeat) *job {
	j := &job{opts: o, events: &events{opts: o}, repeat: repeat, report: Report{FormatVersion: reportVersion, Parts: []Part{}}}
	j.destination = o.destination(j.warn)
	j.destination.IsUpgrade, j.destination.KeepsStopped, j.destination.OnNote = repeat != nil, o.KeepStopped, j.note
	return j
}

// parseOptions parses the options, and reports every usage error that can be
// found without reading the source.
func (j *job) parseOptions(ctx context.Context) (err error) {
	o := j.opts
	if j.source, err = source.Parse(o.Source); err != nil {
		return err
	}
	if j.place, err = catalog.ParsePlace(o.Index); err != nil {
		return err
	}
	if j.sha256, err = parseDigest(o.SHA256); err != nil {
		return err
	}
	if err := j.checkConflicts(); err != nil {
		return err
	}
	if j.format, err = j.destination.Check(); err != nil {
		return err
	}
	if j.move, err = plan.NewMove(o.StripComponents, o.Prefix); err != nil {
		return err
	}
	if j.rules, err = setup.GivenRules(ctx, o.Rules, o.RulesFile); err != nil {
		return err
	}
	lists, from := targetLists(ctx, o, j.repeat)
	_, selection, err := setup.Choice{Rules: j.rules, Targets: lists, AllowUnknown: o.AllowUnknown, Warn: j.warn}.Select(ctx)
	if err != nil {
		return err
	}
	j.filter, err = j.rules.NewFilter(rules.Policy{Selection: selection, Kpack: rules.Kpack(o.Kpack), Profile: o.Profile, Only: o.Only, Keep: o.Keep, Drop: o.Drop})
	if err != nil {
		return err
	}
	j.report = j.newReport()
	j.sayTargets(from)
	return nil
}

func (j *job) checkConflicts() error {
	o := j.opts
	releaseFlag := slices.Index([]bool{o.Mirror != "", o.Platform != "", o.Tarball != "", o.MaxAge != 0}, true)
	switch {
	case o.Threads < 0, o.Connections < 0, o.StallTimeout < 0, o.LimitRate < 0, o.MaxAge < 0, o.MaxSize < 0:
		return fault.Usage("--threads, --connections, --stall-timeout, --limit-rate, --max-age and --max-size cannot be negative")
	case o.Connections > fetch.MaxConnections:
		return fault.Usage("--connections %d is past the limit of %d", o.Connections, fetch.MaxConnections)
	case releaseFlag >= 0 && j.source.Kind != source.Release:
		return fault.Usage("--%s applies only when SOURCE is a release", []string{"mirror", "platform", "tarball", "max-age"}[releaseFlag]).
			WithHint("leave it out, or name a release, such as stable or nightly")
	case o.Seek && j.sha256 != "" && !j.place.IsSet():
		return errSeekAndDigest()
	case j.source.Kind == source.Directory && (j.sha256 != "" || j.place.IsSingle()):
		return fault.Usage("--sha256 and --index need an archive, and %s is a directory", o.Source).WithHint("leave them out")
	}
	if err := fetch.CheckHeader(o.Header); err != nil {
		return err
	}
	inputs := []osfile.Use{{Role: "--rules", Path: o.RulesFile}}
	if j.source.Kind != source.Release {
		inputs = append(inputs, osfile.Use{Role: "SOURCE", Path: o.Source, Stream: o.Input})
	}
	return osfile.CheckDistinct(inputs, []osfile.Use{j.destination.Use(), {Role: "--index", Path: j.place.File()}})
}

// inspectDirectory finds out what the destination directory holds, and
// completes an interrupted update there. A dry run of Run ignores the
// directory.
func (j *job) inspectDirectory(ctx context.Context) (err error) {
	switch {
	case j.repeat != nil:
		j.dir = j.repeat.dir
	case j.opts.Directory != "" && !j.opts.DryRun:
		if j.dir, err = install.Inspect(j.opts.Directory); err != nil {
			return err
		}
	}
	j.indexes = &catalog.Catalog{
		Dir: j.dir, Place: j.place, SHA256: j.sha256, WantsSHA256: j.opts.Digests, IsDryRun: j.opts.DryRun,
		Network: j.network(), Note: j.note, Warn: j.warn,
	}
	if j.dir == nil {
		return nil
	}
	if err := j.dir.CheckUsable(j.destination.InstallOptions()); err != nil || j.dir.Journal == nil || j.opts.DryRun {
		return err
	}
	return j.dir.CompleteUpdate(ctx, j.destination.InstallOptions())
}

// installed returns the receipt of the install that the run would change, or nil.
func (j *job) installed() *install.Receipt {
	if j.dir == nil {
		return nil
	}
	return cmp.Or(j.dir.Journal, j.dir.Receipt)
}

// installedTargets returns the targets for which the install has kernels. A
// recipe needs them only if some target was detected rather than named, so
// otherwise it returns nil.
func (j *job) installedTargets() []string {
	if !slices.ContainsFunc(j.filter.Policy().Selection.Requests, func(r rules.Request) bool { return r.Detected }) {
		return nil
	}
	return j.installed().TargetsWithKernels(j.rules)
}

// keepsOldFiles reports whether the run only adds to what its directory holds.
func (j *job) keepsOldFiles() bool { return j.destination.InstallOptions().KeepsOldFiles() }

func (j *job) network() archive.URLOptions {
	o := j.opts
	return archive.URLOptions{
		Header: o.Header, Retries: o.Retries, StallTimeout: o.StallTimeout, Connections: o.Connections,
		LimitRate: o.LimitRate, HTTPClient: o.HTTPClient, OnNote: j.note,
	}
}

func (j *job) sourceOptions() source.Options {
	o := j.opts
	return source.Options{
		Query: listing.Query{
			Rules: j.rules, Selection: j.filter.Policy().Selection, AllowUnknown: o.AllowUnknown,
			Mirror: o.Mirror, Tarball: strings.TrimSpace(o.Tarball), MaxAge: o.MaxAge, Warn: j.warn,
		},
		Platform: o.Platform, Filter: j.filter, AllowMissing: o.AllowMissing, SHA256: j.sha256,
		Stdin: o.Input, Output: o.OutputFile + o.Directory, Network: j.network(), Note: j.note,
	}
}

func (j *job) resolveSource(ctx context.Context) (source.Offer, error) {
	if j.repeat == nil || !j.repeat.keepsVersion {
		return j.source.Resolve(ctx, j.sourceOptions())
	}
	return j.resolveKeptVersion(ctx)
}

func targetLists(ctx context.Context, o *Options, repeat *repeat) ([]string, TargetOrigin) {
	switch {
	case repeat != nil && repeat.inheritsTargets:
		return o.Targets, FromReceipt
	case len(text.SplitList(o.Targets)) > 0:
		return o.Targets, FromOptions
	case o.DryRun && repeat == nil && len(DetectGPUs(ctx, nil)) == 0:
		return []string{"all"}, FromInput
	}
	return []string{"native"}, FromMachine
}

// listTargets returns a list of target names that selects the same files as
// selection.
func listTargets(selection *rules.Selection) []string {
	if !selection.All && len(selection.Targets) > 0 {
		return selection.InstructionSets()
	}
	return []string{selection.String()}
}

func (j *job) newReport() Report {
	policy := j.filter.Policy()
	return Report{
		FormatVersion: reportVersion, Targets: policy.Selection.InstructionSets(), InputTargets: []string{},
		Kpack: Kpack(policy.Kpack), Profile: policy.Profile, Only: policy.Only, Parts: []Part{}, Components: []ComponentPart{},
	}
}

// parseDigest returns a SHA-256 in lower-case hex. It also accepts a line of
// sha256sum's output, and the "sha256:" prefix of container registries.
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
