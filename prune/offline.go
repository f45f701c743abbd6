package prune

import (
	"context"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

// updateWithoutSource completes the run offline if it can: the run must be
// pinned to the installed tarball, and every file that it needs must be on
// disk. If the install is intact, no write permission is needed either. isDone
// is false if the run needs its source after all.
func (j *job) updateWithoutSource(ctx context.Context) (isDone bool, err error) {
	if j.installed() == nil || !j.isPinnedToInstall() {
		return false, nil
	}
	change, err := j.compare(ctx, source.Offer{Tarballs: []*source.Tarball{source.Installed(j.installed())}}, nil)
	if err != nil {
		return false, err
	}
	if !change.needsFiles {
		return true, j.finishUpToDate(ctx, change)
	}
	if j.dir.Journal != nil || !j.isWithinInstalledTarball() {
		return false, nil
	}
	in, isOnDisk := j.planFromDisk(ctx)
	if !isOnDisk {
		return false, nil
	}
	return true, j.copyEntries(ctx, in, change)
}

func (j *job) isPinnedToInstall() bool {
	old := j.installed()
	isPinned := j.source.Pins(old.Version) || j.repeat.keeps(old.Version)
	switch {
	case old.Source == install.BundleSource, j.opts.MaxAge != 0:
		return false
	case j.source.Kind == source.Stream && !j.repeat.keeps(old.Version): // a pipe must be read, or its writer would fail
		return false
	case j.sha256 != "": // a channel may have a newer release, which the digest is meant to catch
		return j.sha256 == old.SHA256 && (isPinned || j.source.Kind != source.Release)
	case !isPinned || j.source.Kind != source.Release:
		return isPinned
	}
	// The install must also have come from a release, found with the same mirror,
	// platform and tarball options.
	then, now := old.Request, j.repeatable(nil)
	if then == nil {
		return fetch.IsURL(old.Source) && now.Platform == "" && now.Tarball == "" && strings.HasPrefix(old.Source, now.Mirror)
	}
	before, _ := source.Parse(string(then.Source)) // a malformed source counts as different
	return before.Kind == source.Release && slices.Equal([]string{then.Mirror, then.Platform, then.Tarball}, []string{now.Mirror, now.Platform, now.Tarball})
}

// isWithinInstalledTarball reports whether the installed tarball is certain to
// be the right tarball for the run's options. A new target may need a different
// tarball. Install stays on its tarball as long as no target is added. Any
// other run stays only if the options are unchanged, apart from newer rules.
func (j *job) isWithinInstalledTarball() bool {
	old, next := j.installed().Options, j.choices()
	if j.repeat.keeps(j.installed().Version) {
		return slices.Equal(old.Targets, []string{"all"}) || next.HasNoTargets() || len(text.Without(next.Targets, old.Targets)) == 0
	}
	next.Rules = old.Rules
	return install.StoredAlike(old, next)
}

// planFromDisk plans the run by the install's own index, without sending messages, and reports
// whether every needed file is on disk. On any failure it reports false, and the real run then
// meets and reports that failure.
func (j *job) planFromDisk(ctx context.Context) (in input, isOnDisk bool) {
	j.dir.Survey.ReadForReuse(ctx, nil)
	defer j.dir.Survey.Wait()
	var hasIndex bool
	if in.Choice, hasIndex = j.indexes.Installed(ctx); !hasIndex {
		return in, false
	}
	planner := j.newPlanner(in, func(plan.Decision) {}, &events{opts: new(Options)})
	reader, err := archive.NewReader(ctx, nil, archive.ReadOptions{Index: in.Index, Want: planner.Want, Has: j.dir.Survey.Has})
	if err != nil {
		return in, false
	}
	ending, err := planner.Finish()
	return in, err == nil && bytesToFetch(reader, ending) == 0
}
