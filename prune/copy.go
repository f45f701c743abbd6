package prune

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
)

// An entryReader is an archive.Reader, or the reader of a directory.
type entryReader interface {
	All() iter.Seq2[*archive.Entry, error]
	Reread(offsets []int64) iter.Seq2[*archive.Entry, error]
	Summary() archive.Summary
}

// A copier moves the entries of one input past the planner to the output.
type copier struct {
	*job
	output  *setup.Output // nil in a dry run
	report  *Report
	planner *plan.Planner
	held    heldLinks

	totals totals
	sizes  setup.Sizes
	dryRun dryRunSize
	taken  taken
}

func (j *job) copy(ctx context.Context, ends *ends, report *Report) error {
	c := &copier{job: j, output: ends.output, report: report, totals: newTotals(), sizes: setup.Sizes{}, held: newHeldLinks(), dryRun: j.newDryRunSize()}
	_, canReread := ends.input.source.(archive.RangeSource)
	canReread = canReread || ends.input.directory != nil
	c.planner = plan.New(plan.Options{
		Rules: j.rules, Filter: j.filter, Move: j.move, AllowMissing: j.opts.AllowMissing, Unserved: ends.input.unserved,
		CanReread: canReread, CanLink: j.format != archive.FormatZip, CanRetract: j.opts.Directory != "",
		Note: j.note, Warn: j.warn, Decided: c.count,
	})
	err := c.copyAll(ctx, ends)
	c.totals.fill(report)
	return c.sizes.Explain(err)
}

func (c *copier) copyAll(ctx context.Context, ends *ends) error {
	reader, index, err := c.openReader(ctx, ends, archive.ReadOptions{
		Threads: c.opts.Threads, SHA256: c.sha256, Digest: c.opts.Digests,
		Want: c.want, Group: c.planner.Group, OnProgress: c.progress,
	})
	if err != nil {
		return err
	}
	defer index.close()
	c.report.Indexed = index.isUsed
	defer func() { c.report.InputBytes = reader.Summary().BytesRead }()

	finish := sync.OnceValues(c.planner.Finish)
	if index.isUsed { // all entries have been judged, so an unfit result costs no download
		if _, err := finish(); err != nil {
			return err
		}
	}
	start := time.Now()
	if err := c.putAll(reader); err != nil {
		return blameSeeking(err, reader.Summary())
	}
	c.report.InputSHA256, c.report.ChecksumVerified = reader.Summary().SHA256, !reader.Summary().HasSkipped
	c.suggestSeeking(ctx, ends.input.source, reader.Summary(), time.Since(start))
	// Before the verdict, since the index serves a run with other targets too.
	if err := index.save(reader.Summary().Index); err != nil {
		return err
	}
	ending, err := finish()
	if err != nil {
		return err
	}
	if c.report.InputTargets = c.planner.Present(); c.filter.Policy().Selection.All {
		c.report.Targets = c.report.InputTargets
	}
	if c.opts.DryRun {
		return nil
	}
	if err := c.finishLinks(reader, ending); err != nil {
		return err
	}
	return c.commit(ctx, ends.earlier())
}

// want judges an entry, and says whether its bytes are needed.
func (c *copier) want(info archive.Info) (bool, error) {
	action, err := c.planner.Judge(info)
	switch {
	case err != nil || action == plan.Drop:
		return false, err
	case c.opts.DryRun:
		return false, c.dryRun.add(info)
	case action == plan.Hold:
		return true, c.held.expect(info)
	}
	return true, nil
}

func (c *copier) putAll(reader entryReader) error {
	for e, err := range reader.All() {
		if err != nil {
			return err
		}
		if e = c.move.Apply(e); c.held.take(e) {
			continue
		}
		if err := c.output.Put(e); err != nil {
			return err
		}
	}
	return nil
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

func (c *copier) commit(ctx context.Context, earlier *install.Receipt) error {
	if err := c.checkReplacement(earlier); err != nil {
		return err
	}
	origin := c.origin(c.report)
	origin.Dropped, origin.LeftOut, origin.Request = c.taken.dropped, c.taken.leftOut, c.request(c.report.InputTargets)
	result, err := c.output.Commit(ctx, origin, c.proof(earlier))
	c.report.OutputBytes, c.report.OutputSHA256 = result.Size, result.SHA256
	return err
}
