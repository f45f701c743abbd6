package prune

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
)

// A copier moves the entries of one input past the planner to the output.
type copier struct {
	*job
	ends    *ends
	report  *Report
	planner *plan.Planner
	finish  func() (plan.Ending, error) // the planner's, once
	held    heldLinks
	reuse   reuse

	isReading   bool // entries come from the input, and no longer from an index
	hasBegun    bool // to fill the stage
	freeAtStart int64

	totals totals
	sizes  setup.Sizes
	dryRun dryRunSize
	taken  taken
}

func copyInput(ctx context.Context, j *job, ends *ends, report *Report) error {
	c := &copier{
		job: j, ends: ends, report: report, held: newHeldLinks(), reuse: reuse{dropped: map[int64]archive.Info{}},
		totals: newTotals(), sizes: setup.Sizes{}, dryRun: newDryRunSize(j),
	}
	c.planner = plan.New(plan.Options{
		Rules: j.rules, Filter: j.filter, Move: j.move, AllowMissing: j.opts.AllowMissing, Unserved: ends.input.unserved,
		CanReread: !ends.input.isStream, CanLink: j.format != archive.FormatZip, CanRetract: j.opts.Directory != "",
		Note: j.note, Warn: j.warn, Decided: c.count,
	})
	c.finish = sync.OnceValues(c.planner.Finish)
	err := c.run(ctx)
	c.totals.fill(report)
	return c.sizes.Explain(err)
}

func (c *copier) run(ctx context.Context) error {
	r, err := c.openReading(ctx, archive.ReadOptions{
		Threads: c.opts.Threads, SHA256: c.sha256, Digest: c.opts.Digests, Group: c.planner.Group, OnProgress: c.progress,
		Want: func(info archive.Info) (bool, error) { return c.want(ctx, info) },
	})
	if err != nil || r == nil {
		return err
	}
	if err := c.prepare(r); err != nil || c.isEstimate() {
		return err
	}
	err = c.copyAll(ctx, r)
	c.report.InputBytes, c.report.ReusedBytes = r.Summary().BytesRead, c.reuse.bytes
	isAllRead := err == nil
	if isAllRead {
		err = c.commit(ctx, r)
	}
	switch {
	case err == nil, c.keepIfStopped(ctx, r, err):
		return err
	case isAllRead:
		return c.explainFullDisk(err, r.Summary())
	}
	return r.blameShortcut(c.explainFullDisk(err, r.Summary()))
}

// prepare does what an index allows before the download.
func (c *copier) prepare(r *reading) error {
	c.isReading, c.report.Indexed = true, r.index != nil
	if r.knowsAllEntries() { // all have been judged, so an unfit result costs no download
		if _, err := c.finish(); err != nil {
			return err
		}
	}
	if c.reuse.stock != nil && !c.opts.DryRun {
		c.reuse.stock.DropSpares()
	}
	if r.knowsAllEntries() {
		if err := c.tellCost(r); err != nil {
			return err
		}
	} else if r.index != nil {
		read := r.Summary()
		c.note(fmt.Sprintf("a stopped run has read the first %s: %s to fetch, %s to reuse", size(read.Resumable), size(read.ToRead), size(c.reuse.bytes)))
	}
	if r.index == nil {
		return nil
	}
	return c.begin(true)
}

// begin gives up what a stopped run has left, unless this one goes on from it. It waits for
// the first entry, so that a server that is still down costs nothing.
func (c *copier) begin(goesOn bool) error {
	if c.hasBegun {
		return nil
	}
	c.hasBegun = true
	in := c.ends.install()
	if in != nil && !goesOn {
		in.DropDownload()
	}
	_, c.freeAtStart, _ = c.freeSpace()
	if in == nil {
		return nil
	}
	return in.Begin(recipeOf(c.job, c.ends.input, c.filter.Policy().Selection.Targets))
}

func (c *copier) copyAll(ctx context.Context, r *reading) error {
	start := time.Now()
	for e, err := range r.All() {
		if err != nil {
			return err
		}
		if err := c.putLocalBefore(e.Offset); err != nil {
			return err
		}
		if err := c.put(e); err != nil {
			return err
		}
	}
	if err := c.putLocalBefore(math.MaxInt64); err != nil {
		return err
	}
	read := r.Summary()
	c.report.InputSHA256, c.report.ChecksumVerified = read.SHA256, !read.HasSkipped
	c.suggestShortcuts(read, time.Since(start))
	// Before the verdict, since the index serves a run with other targets too.
	if err := c.saveIndex(ctx, r); err != nil {
		return err
	}
	ending, err := c.finish()
	if err != nil {
		return err
	}
	c.report.InputTargets = c.planner.Present()
	if c.filter.Policy().Selection.All {
		c.report.Targets = c.report.InputTargets
	}
	if c.opts.DryRun {
		return nil
	}
	return c.finishLinks(ctx, r, ending)
}

// want judges an entry, and says whether its bytes must be fetched.
func (c *copier) want(ctx context.Context, info archive.Info) (bool, error) {
	if c.isReading {
		if err := c.begin(false); err != nil {
			return false, err
		}
	}
	action, err := c.planner.Judge(info)
	switch {
	case err != nil:
		return false, err
	case action == plan.Drop:
		c.noteDropped(info)
		return false, nil
	case c.opts.DryRun && !c.isEstimate():
		return false, c.dryRun.add(info)
	case action == plan.Hold:
		if err := c.held.expect(info); err != nil {
			return false, err
		}
	}
	local, isLocal, err := c.findLocally(ctx, info)
	if isLocal {
		c.reuse.waiting = append(c.reuse.waiting, local)
	}
	return !isLocal, err
}

func (c *copier) put(e *archive.Entry) error {
	e = c.move.Apply(e)
	if c.held.take(e) {
		return nil
	}
	return c.ends.output.Put(e)
}

// count enters the planner's last word on an entry.
func (c *copier) count(d plan.Decision) {
	c.totals.add(d)
	if d.Keep && c.opts.MaxSize > 0 {
		c.sizes.Add(d.Path, d.Size)
	}
	if c.opts.Directory != "" && !d.Keep {
		c.taken.add(d, c.filter.Policy().Profile)
	}
	if c.opts.OnEntry != nil {
		c.entry(Entry{Path: d.Path, Size: d.Size, Kept: d.Keep, Rule: d.Words(c.filter.Policy())})
	}
}

// saveIndex gives the input's index to --index and to the install.
func (c *copier) saveIndex(ctx context.Context, r *reading) error {
	named, index, storedAt := c.ends.index, r.Summary().Index, ""
	if index == nil {
		index, storedAt = r.index, r.indexPath
	}
	if in := c.ends.install(); in != nil && index != nil {
		in.KeepIndex(index, c.ends.input.fileName, storedAt)
	}
	switch {
	case r.seeks, index != nil && (index == named.stored || !index.HasSHA256()):
		return nil
	case r.index != nil && (named.stored == nil || named.stored.SHA256() != index.SHA256()):
		if err := named.create(ctx); err != nil { // a whole reading has called create already
			return err
		}
	}
	return named.save(index)
}

func (c *copier) commit(ctx context.Context, r *reading) error {
	if c.opts.DryRun {
		return nil
	}
	if err := c.checkReplacement(); err != nil {
		return err
	}
	recipe := recipeOf(c.job, c.ends.input, c.report.InputTargets)
	recipe.SHA256, recipe.Unverified = c.report.InputSHA256, r.Summary().HasSkipped
	recipe.Dropped, recipe.LeftOut = c.taken.dropped, c.taken.leftOut
	if from := c.ends.input.directory; from != nil {
		from.handDown(&recipe)
	}
	result, err := c.ends.output.Commit(ctx, recipe, c.proof())
	c.report.OutputBytes, c.report.OutputSHA256 = result.Size, result.SHA256
	if err == nil && c.ends.install() != nil {
		c.noteCommitted(c.ends.install().Old())
	}
	return err
}

// noteCommitted counts what has been committed, and warns if Windows could not use it there.
func (c *copier) noteCommitted(receipt *install.Receipt) {
	names := make([]string, len(receipt.Files))
	for i, f := range receipt.Files {
		names[i] = string(f.Path)
	}
	c.report.OutputEntries = len(names)
	dir, _ := osfile.Absolute(c.opts.Directory) // it has just been written
	if deep, found := check.FindDeepKernels(c.rules, dir, names); found {
		c.warn(deep.String() + "; " + deep.Remedy)
	}
}
