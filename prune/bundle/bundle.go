package bundle

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Make checks the bundle, and writes it if it is complete. The same files and
// options give the same bytes. As with prune.Run, a failure leaves no result, and
// makes the reader of a stream fail.
func Make(ctx context.Context, opts Options) (Report, error) {
	b := &bundler{Options: opts}
	b.report = Report{FormatVersion: formatVersion, Libraries: []string{}, Warnings: []string{}, Reasons: map[string]string{}, Patches: []Patch{}}
	err := b.make(ctx)
	return b.report, setup.Explain(ctx, err)
}

// A bundler is one call of Make.
type bundler struct {
	Options
	report Report
}

func (b *bundler) make(ctx context.Context) error {
	destination := &setup.Destination{
		Writer: b.Output, File: b.OutputFile, Directory: b.Directory, Merge: b.Merge, IsBundle: true,
		WriteOptions: archive.WriteOptions{
			Format: archive.Format(b.Format), Level: b.Level, Threads: b.Threads, MaxSize: b.MaxSize, Digest: b.Digests, OnWarning: b.warn,
		},
	}
	p, err := b.prepare(ctx, destination)
	if err != nil {
		destination.Abort()
		return err
	}
	output, err := destination.Open(ctx) // only now, or its stage might be taken for an app
	if err != nil {
		return err
	}
	defer output.Close()
	return p.write(ctx, output)
}

// prepare does all that can refuse a bundle before a byte of it is written.
func (b *bundler) prepare(ctx context.Context, destination *setup.Destination) (*packer, error) {
	format, err := destination.Check()
	if err != nil {
		return nil, err
	}
	move, err := plan.NewMove(0, b.Prefix)
	if err != nil {
		return nil, err
	}
	demands, err := b.resolve(ctx, b.warn)
	if err != nil {
		return nil, err
	}
	demands.OfferSetRunPath = !b.SetRunPath
	if err := b.checkNotInput(destination); err != nil {
		return nil, err
	}
	d, err := b.gather(demands)
	if err != nil {
		return nil, err
	}
	hasLinks := format != archive.FormatZip || b.Directory != ""
	d.arrange(hasLinks, b.SetRunPath)
	result, err := d.prove(ctx, demands, hasLinks)
	if err != nil {
		return nil, err
	}
	b.describe(d, result)
	if err := cmp.Or(result.Err(), b.checkHasPacks(d, result), b.refuseWarnings(b.report.Warnings)); err != nil {
		return nil, err
	}
	return &packer{bundler: b, draft: d, move: move, list: install.Receipt{Origin: b.listHead(d, demands)}}, nil
}

// gather finds the files of the bundle.
func (b *bundler) gather(demands check.Options) (d *draft, err error) {
	d = &draft{tree: tree.New(), files: map[string]*origin{}, warn: b.warn}
	d.loader = loader.New(d.tree)
	if d.layout, err = b.Layout.resolve(); err != nil {
		return nil, err
	}
	filter, err := demands.Rules.NewFilter(rules.Policy{
		Selection: demands.Selection, Keep: b.Keep, Drop: b.Drop, Kpack: cmp.Or(rules.Kpack(b.Kpack), rules.KpackKeep),
	})
	if err != nil {
		return nil, err
	}
	d.closure = newClosure(demands.Rules, filter)
	if d.rocm, err = openSource(b.ROCm, demands.Rules); err != nil {
		return nil, err
	}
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
	return d, d.addClosure(chosen, demands.System)
}

func (b *bundler) warn(text string) {
	b.report.Warnings = append(b.report.Warnings, text)
	setup.OrSilence(b.OnWarning)(text)
}

func (b *bundler) describe(d *draft, result *check.Result) {
	r := &b.report
	r.Version, r.Layout, r.Targets, r.System = d.rocm.Version(), d.layout, result.Targets, result.System
	r.Glibc, r.Libstdcxx, r.SystemVersions = floorOf(result.Glibc), floorOf(result.Glibcxx), result.OtherVersions
	r.Binaries, r.Faults = binariesOf(result.Binaries), findingsOf(result.Faults)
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
			b.warn(name + " is signed, and the change to its " + from.patches[0].What + " voids that; sign it again, or use --layout bin")
		}
	}
	for _, finding := range result.Warnings {
		b.warn(strings.TrimSuffix(finding.String()+"; "+finding.Remedy, "; "))
	}
	if len(r.Libraries) == 0 && len(result.Faults) == 0 {
		b.warn("the programs need no library of ROCm; were they built for the GPU?")
	}
}

func (b *bundler) checkHasPacks(d *draft, result *check.Result) error {
	kpack := d.closure.filter.Policy().Kpack
	if b.Kpack == "" || kpack == rules.KpackDrop || len(result.WithoutPacks) == 0 || d.tree.At(".kpack") != nil {
		return nil
	}
	return fault.Unfit("--kpack %s asks for packs, and %s has none", kpack, b.ROCm).WithHint("install it with --kpack %s", kpack)
}

// listHead returns what the bundle's own list says of how it was made.
func (b *bundler) listHead(d *draft, demands check.Options) install.Origin {
	policy := d.closure.filter.Policy()
	return install.Origin{
		Source: install.BundleSource, Version: b.report.Version, Dropped: slices.Clone(d.dropped), Bundle: d.facts(),
		Options: install.Choices{
			Targets: b.report.Targets, Kpack: string(policy.Kpack), Only: text.SplitList(b.Only), Keep: policy.Keep, Drop: policy.Drop, System: demands.System,
		},
	}
}
