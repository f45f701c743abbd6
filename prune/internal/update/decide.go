package update

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// A Plan is what has to be done to a directory. It must be closed.
type Plan struct {
	Request Request
	Job     pipeline.Job
	Change

	offer source.Offer
	ways  *source.Ways // nil if the install is up to date
}

// Close closes the inputs that Decide has opened.
func (p Plan) Close() { p.offer.Close() }

// Decide finds out whether files must change and, if so, which input to read and how. It asks no server if the
// request is pinned to the installed version and all that it needs is on disk. It changes nothing.
func Decide(ctx context.Context, dir *stage.State, r Request, job pipeline.Job) (Plan, error) {
	if p, isEnough, err := decideOffline(ctx, dir, r, job); isEnough || err != nil {
		return p, err
	}
	offer, err := resolveSource(ctx, dir, r, job)
	if err != nil {
		return Plan{}, err
	}
	p, err := decideAmong(ctx, offer, dir, r, job)
	if err != nil {
		offer.Close()
	}
	return p, err
}

func decideAmong(ctx context.Context, offer source.Offer, dir *stage.State, r Request, job pipeline.Job) (Plan, error) {
	p, in, old := Plan{Request: r, Job: job, offer: offer}, offer[0], dir.Installed()
	if old != nil {
		in = cmp.Or(offer.Find(old.Source), in)
	}
	var err error
	if p.Change, err = compare(ctx, dir, r, job, in, isInstalled(in, old, job)); err != nil || p.IsUpToDate {
		return p, err
	}

	p.ways = offer.Ways(job.Reading, func() []source.StoredIndex { return storedIndexes(dir) })
	way, err := p.ways.Best(ctx)
	if err != nil {
		return p, err
	}
	if err := checkInheritedDigest(dir, r, way.Input); err != nil {
		return p, err
	}

	// The install's index may have just shown that a path or URL still has the installed tarball. -C reads it
	// even so, since its report and --index are about reading the source.
	if r.Inherits && job.Reading.SHA256 == "" && !job.Reading.Index.IsSet() && verifiesInstalled(dir, way) {
		p.Change, err = compare(ctx, dir, r, job, way.Input, true)
	}
	return p, err
}

// resolveSource finds the inputs of the job's source, at the installed version if the request keeps that.
func resolveSource(ctx context.Context, dir *stage.State, r Request, job pipeline.Job) (source.Offer, error) {
	if !r.KeepsVersion {
		return job.Source.Resolve(ctx, job.Reading)
	}
	old := dir.Installed()
	if old != nil && !job.Source.CanBeReadAgain() {
		return nil, errCannotBeReadAgain("install", dir.Dir, old.Source)
	}
	if job.Source.Kind == source.Stream {
		return nil, errCannotBeReadAgain("install", dir.Dir, dir.Download.Recipe.Source)
	}

	job.Reading.Query.Spec, _ = listing.ParseSpec(r.Version) // nil if there is no version
	offer, err := job.Source.Resolve(ctx, job.Reading)
	if !errors.Is(err, listing.ErrNotPublished) || !job.Source.IsChannel() {
		return offer, err
	}
	var flags []string
	if old != nil {
		if wanted := newRecipe(r, job, servedBy(old, job)); !receipt.StoredAlike(old.Options, wanted.Options) {
			targets := text.ShellWord(strings.Join(wanted.Request.Targets, ","))
			flags = append([]string{"-t", targets}, flagsFor(wanted.Options)...)
		}
	}
	hint := text.Command("upgrade", dir.Dir, flags...) + " moves to the newest release"
	if r.Wheels {
		hint += "; if that lacks the wheel too, --wheels=false moves to the tarball"
	}
	return nil, fault.Failed("%w", err).WithHint("%s", hint)
}

// checkInheritedDigest refuses, before its download, a tarball that cannot have the digest which the install
// remembers of another tarball.
func checkInheritedDigest(dir *stage.State, r Request, chosen *source.Input) error {
	old := dir.Installed()
	if !r.InheritsSHA256 || old == nil || chosen.Kind != source.Release {
		return nil
	}
	if chosen.FileName == installedInput(old).FileName {
		return nil
	}
	return fault.Usage("this change needs %s, and %s was installed with the --sha256 of another tarball",
		chosen.FileName, dir.Dir).
		WithHint("give the new tarball's digest with --sha256, or add --forget sha256")
}
