package update

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// decideOffline makes a plan that needs no source, if it can: the request must be pinned to the installed
// tarball, and every file that it needs must be on disk. isEnough is false if the source is needed after all.
func decideOffline(
	ctx context.Context, dir *stage.State, r Request, job pipeline.Job,
) (p Plan, isEnough bool, err error) {
	old := dir.Installed()
	if old == nil || !isPinnedToInstall(old, r, job) {
		return Plan{}, false, nil
	}
	in := installedInput(old)
	p = Plan{Request: r, Job: job}
	if p.Change, err = compare(ctx, dir, r, job, in, true); err != nil || p.IsUpToDate {
		return p, true, err
	}
	if dir.Journal != nil {
		// This is a dry run, and a real run would first complete the interrupted update. If the source is gone,
		// that is all there is to tell.
		return p, !job.Source.CanBeReadAgain(), nil
	}
	index, hasIndex := installedIndex(dir)
	if !hasIndex || !isWithinInstalledTarball(old, r, job) {
		return Plan{}, false, nil
	}

	dir.Survey.ReadForReuse(ctx, nil)
	defer dir.Survey.Wait()
	p.ways = source.OfflineWays(ctx, in, index, job.Reading)
	return p, p.ways != nil && isAllOnDisk(ctx, dir, job, p.ways), nil
}

func isPinnedToInstall(old *receipt.Receipt, r Request, job pipeline.Job) bool {
	from := job.Source
	isPinned := from.Pins(old.Version) || r.keeps(old.Version)
	switch digest := job.Reading.SHA256; {
	case old.Source == receipt.BundleSource, job.MaxAge != 0, old.Request.Wheels != r.Wheels:
		return false
	case from.Kind == source.Stream && !r.keeps(old.Version): // a pipe must be read, or its writer would fail
		return false
	case digest != "": // a channel may have a newer release, which the digest is meant to catch
		return digest == old.SHA256 && (isPinned || from.Kind != source.Release)
	case !isPinned || from.Kind != source.Release:
		return isPinned
	}
	return isLookedUpAlike(old, newRecipe(r, job, nil).Request)
}

// isLookedUpAlike reports whether the install came from a release that was looked up as now asks.
func isLookedUpAlike(old *receipt.Receipt, now *receipt.Request) bool {
	then, mirror := old.Request, cmp.Or(now.Mirror, now.DefaultMirror)
	if then.IsReconstructed {
		return fetch.IsURL(old.Source) && now.Platform == "" &&
			now.Tarball == "" && strings.HasPrefix(old.Source, mirror)
	}
	return parseSource(string(then.Source)).Kind == source.Release &&
		cmp.Or(then.Mirror, then.DefaultMirror) == mirror &&
		then.Platform == now.Platform && then.Tarball == now.Tarball
}

// isWithinInstalledTarball reports whether the installed tarball is certain to be the right one for the request. A
// new target may need a different tarball. A request that keeps the version stays on its tarball as long as no
// target is added. Any other stays only if the options are unchanged, apart from newer rules.
func isWithinInstalledTarball(old *receipt.Receipt, r Request, job pipeline.Job) bool {
	had, wanted := old.Options, newRecipe(r, job, nil).Options
	if r.keeps(old.Version) {
		hadAll := slices.Equal(had.Targets, []string{"all"})
		return hadAll || wanted.HasNoTargets() || len(text.Without(wanted.Targets, had.Targets)) == 0
	}
	wanted.Rules = had.Rules
	return receipt.StoredAlike(had, wanted)
}

// isAllOnDisk plans the job in silence, and reports whether it needs to fetch nothing. On any failure it reports
// false, and the real run then meets and reports that failure.
func isAllOnDisk(ctx context.Context, dir *stage.State, job pipeline.Job, ways *source.Ways) bool {
	way, _ := ways.Best(ctx) // an offline way is there from the start
	job.Note, job.Warn, job.Decided = func(string) {}, func(string) {}, func(plan.Decision) {}
	estimate, _ := pipeline.Estimate(ctx, job, way, dir.Survey)
	return estimate.Cost != nil && estimate.Cost.Fetch == 0
}
