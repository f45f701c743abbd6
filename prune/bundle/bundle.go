package bundle

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Make checks the bundle, and writes it if it is complete. The same files and
// options give the same bytes. As with prune.Run, a failure leaves no result, and
// makes the reader of a stream fail.
func Make(ctx context.Context, opts Options) (Report, error) {
	b := newBundler(opts)
	return b.run(ctx, b.gather)
}

// A bundler is the state of one call of Make or Remake.
type bundler struct {
	Options
	destination pipeline.Destination
	report      Report
}

// A gatherer collects the files of a bundle into a draft. It may add to the options of the check.
type gatherer func(demands *check.Options) (*draft, error)

func newBundler(opts Options) *bundler {
	b := &bundler{Options: opts}
	b.report = Report{FormatVersion: formatVersion, Libraries: []string{}, Warnings: []string{}, Reasons: map[string]string{}, Patches: []Patch{}}
	b.destination = pipeline.Destination{
		Writer: b.Output, File: b.OutputFile, Directory: b.Directory, Merge: b.Merge, DryRun: b.DryRun,
		WriteOptions: archive.WriteOptions{
			Format: b.Format, Level: b.Level, Threads: b.Threads, MaxSize: b.MaxSize, Digest: b.Digests,
			OnWarning: b.warn,
		},
	}
	return b
}

func (b *bundler) run(ctx context.Context, gather gatherer) (Report, error) {
	p, err := b.prepare(ctx, gather)
	switch {
	case err != nil:
		b.destination.Abort()
	case b.DryRun:
		err = p.tryMaxSize(ctx)
	default:
		err = p.write(ctx, b.destination) // open the output only now, or its stage might be gathered as one of the user's files
	}
	return b.report, pipeline.Explain(ctx, pipeline.Sizes(b.report.Sizes).Explain(err))
}

// prepare gathers and checks the bundle, so that a bad bundle is refused before anything is
// written.
func (b *bundler) prepare(ctx context.Context, gather gatherer) (*packer, error) {
	format, err := b.destination.ResolveFormat()
	if err != nil {
		return nil, err
	}
	demands, err := b.resolve(ctx, b.warn)
	if err != nil {
		return nil, err
	}
	d, err := gather(&demands)
	if err != nil {
		return nil, err
	}
	move, err := plan.NewMove(0, b.Prefix)
	if err != nil {
		return nil, err
	}
	if err := d.arrange(format != archive.FormatZip || b.Directory != "", demands); err != nil {
		return nil, err
	}
	result, err := d.verify(ctx, demands)
	if err != nil {
		return nil, err
	}
	if err := d.checkShape(move); err != nil {
		return nil, err
	}
	b.describe(d, result)
	if err := cmp.Or(explainWheels(b.ROCm, result.Err()), b.refuseWarnings(b.report.Warnings)); err != nil {
		return nil, err
	}
	p := &packer{bundler: b, draft: d, move: move, format: format,
		list: receipt.Receipt{Recipe: b.listHead(d, demands)}}
	p.count()
	return p, nil
}

// gather makes a draft of the programs and what they need of ROCm.
func (b *bundler) gather(demands *check.Options) (*draft, error) {
	if err := b.checkNotInput("--rocm", b.ROCm); err != nil {
		return nil, err
	}
	layout, err := b.Layout.resolve()
	if err != nil {
		return nil, err
	}
	filter, err := demands.Rules.NewFilter(rules.Policy{
		Selection: demands.Selection, Keep: b.Keep, Drop: b.Drop, Kpack: cmp.Or(b.Kpack, rules.KpackKeep),
	})
	if err != nil {
		return nil, err
	}
	d, policy := newDraft(layout, demands.Rules, filter, b.warn), filter.Policy()
	demands.NewBundle = &check.NewBundle{Kpack: policy.Kpack, KeepsRunPaths: b.KeepRunPaths}
	d.choices = receipt.Choices{Kpack: string(policy.Kpack), Only: text.SplitList(b.Only), Keep: policy.Keep,
		Drop: policy.Drop}
	d.rocm, err = openSource(b.ROCm, demands.Rules)
	if err != nil {
		return nil, explainWheels(b.ROCm, err)
	}
	d.provenance = provenanceOf(d.rocm.Subject, b.ToolVersion)
	chosen, err := d.rocm.librariesOf(b.Only, demands.Rules)
	if err != nil {
		return nil, err
	}
	if err := d.addApps(b.Apps, b.OutputFile+b.Directory); err != nil {
		return nil, err
	}
	if len(d.files) == 0 && (len(b.Apps) > 0 || len(chosen) == 0) {
		return nil, fault.Usage("there is nothing to bundle in %s", cmp.Or(strings.Join(b.Apps, ", "), "this call")).
			WithHint("name what you have built as APP, or components of ROCm with --only")
	}
	b.report.PlugIns, b.report.PlugInsLeftOut, err = d.addOwnLibraries(demands.System)
	if err != nil {
		return nil, err
	}
	if err := d.addClosure(chosen, demands.System); err != nil {
		return nil, err
	}
	d.linkHostLibraries()
	d.rewritePackPaths()
	return d, cmp.Or(d.checkPatterns(b.report.PlugInsLeftOut), d.checkSharedData())
}

func (b *bundler) warn(warning string) {
	b.report.Warnings = append(b.report.Warnings, warning)
	text.OrSilence(b.OnWarning)(warning)
}

func (b *bundler) describe(d *draft, result *check.Result) {
	r := &b.report
	r.Version, r.Layout, r.Targets, r.System = d.rocm.Version(), d.layout, result.Targets, result.System
	r.Glibc, r.Libstdcxx, r.SystemVersions = floorOf(result.Glibc), floorOf(result.Glibcxx), result.OtherVersions
	r.Binaries, r.Faults, r.Notes = result.Binaries, result.Faults, result.Notes
	for name, o := range d.binaries() {
		from := d.files[name]
		if from.source != "" && !o.IsProgram {
			r.Libraries, r.Reasons[name] = append(r.Libraries, name), from.reason
		}
		for _, patch := range from.patches {
			patch.Path = name
			r.Patches = append(r.Patches, patch)
		}
		if o.IsSigned && from.patches != nil {
			b.warn(name + " is signed, and the change to its " + from.patches[0].What + " voids that; sign it again")
		}
	}
	r.Provenance = d.provenance
	if b.ROCm != "" { // Remake skips this, since a bundle does not record which library each licence belongs to
		r.WithoutLicence = d.unlicensed(r.Libraries)
	}
	for _, finding := range result.Warnings {
		b.warn(strings.TrimSuffix(finding.String()+"; "+finding.Remedy, "; "))
	}
	hidden := slices.DeleteFunc(d.tree.Names(), func(name string) bool { return path.Base(name)[0] != '.' })
	if len(hidden) > 0 && !d.rocm.IsRemade { // they are the user's own, or --keep has asked for them
		b.warn("it has hidden files, which zip -r *, cp * and GitHub's upload lose: " + text.List(hidden, 5))
	}
	if len(r.Libraries) == 0 && len(result.Faults) == 0 {
		b.warn("the programs need no library of ROCm; were they built for the GPU?")
	}
}

// listHead returns the part of the bundle's list that records how the bundle was made.
func (b *bundler) listHead(d *draft, demands check.Options) receipt.Recipe {
	choices := d.choices
	choices.Targets, choices.System = b.report.Targets, demands.System
	return receipt.Recipe{
		Source: receipt.BundleSource, Version: b.report.Version, Options: choices,
		Dropped: slices.Clone(d.dropped), Bundle: d.facts(), Provenance: d.provenance,
	}
}
