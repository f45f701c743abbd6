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

// updateWithoutSource ends a run that is pinned to the installed tarball, and needs no file of it.
// Such a run asks no server. If the install is intact, it needs no right to write either.
func (j *job) updateWithoutSource(ctx context.Context) (isDone bool, err error) {
	if j.installed() == nil || !j.isPinnedToInstall() {
		return false, nil
	}
	change, err := j.compare(ctx, source.Offer{Tarballs: []*source.Tarball{source.Installed(j.installed())}})
	if err != nil {
		return false, err
	}
	if !change.needsFiles {
		return true, j.settle(ctx, change)
	}
	if j.dir.Journal != nil || !j.isWithinInstalledTarball() {
		return false, nil
	}
	choice, ok := j.indexes.Installed(ctx)
	if !ok || j.needsToFetch(ctx, input{Choice: choice}) {
		return false, nil
	}
	return true, j.copyEntries(ctx, input{Choice: choice}, change)
}

func (j *job) isPinnedToInstall() bool {
	old := j.installed()
	isPinned := j.source.Pins(old.Version) || j.repeat.keeps(old.Version)
	switch {
	case old.Source == install.BundleSource, j.opts.MaxAge != 0:
		return false
	case j.source.Kind == source.Stream && !j.repeat.keeps(old.Version): // the writer of a pipe would fail if nobody read it
		return false
	case j.sha256 != "": // a channel may have moved on, which the digest is there to catch
		return j.sha256 == old.SHA256 && (isPinned || j.source.Kind != source.Release)
	case !isPinned || j.source.Kind != source.Release:
		return isPinned
	}
	// It must have been a release then too, and have been looked up in the same way.
	then, now := old.Request, j.repeatable(nil)
	if then == nil {
		return fetch.IsURL(old.Source) && now.Platform == "" && now.Tarball == "" && strings.HasPrefix(old.Source, now.Mirror)
	}
	before, _ := source.Parse(string(then.Source)) // if it is malformed, it differs
	return before.Kind == source.Release && slices.Equal([]string{then.Mirror, then.Platform, then.Tarball}, []string{now.Mirror, now.Platform, now.Tarball})
}

// isWithinInstalledTarball reports whether the installed tarball is sure to be the right one for
// the run's options. Another target may call for another tarball. Install promises to stay on its
// tarball; any other run does so only to repair, or to follow newer rules.
func (j *job) isWithinInstalledTarball() bool {
	old, next := j.installed().Options, j.choices()
	if j.repeat.keeps(j.installed().Version) {
		return slices.Equal(old.Targets, []string{"all"}) || next.HasNoTargets() || len(text.Without(next.Targets, old.Targets)) == 0
	}
	next.Rules = old.Rules
	return install.StoredAlike(old, next)
}

// needsToFetch plans an indexed input in silence, and reports whether the files on disk fall short.
// It takes any failure for a yes, and the run proper then meets that failure again.
func (j *job) needsToFetch(ctx context.Context, in input) bool {
	if j.dir.Survey.ReadForReuse(ctx, nil) != nil {
		return true
	}
	planner := j.newPlanner(in, func(plan.Decision) {}, &events{opts: new(Options)})
	reader, err := archive.NewReader(ctx, nil, archive.ReadOptions{Index: in.Index, Want: planner.Want, Has: j.dir.Survey.Has})
	if err != nil {
		return true
	}
	ending, err := planner.Finish()
	return err != nil || bytesToFetch(reader, ending) > 0
}
