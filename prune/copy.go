package prune

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/catalog"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/sink"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

// An input is a tarball, together with the method of reading it.
type input struct {
	catalog.Choice
	maySeek  bool     // use --seek, unless there is an index
	unserved []string // this machine's GPUs that the release is known to lack
}

func (in input) seeks() bool { return in.maySeek && in.Index == nil }

// A copier reads the entries of one input, lets the planner judge each, and
// puts the kept entries into the sink.
type copier struct {
	*job
	in      input
	planner *plan.Planner
	ledger  *ledger
	out     sink.Sink
	reader  *archive.Reader // nil until openReader has run
	slot    catalog.Slot    // where --index wants the input's index saved
}

// copyEntries makes one attempt to read the input and commit the result.
func (j *job) copyEntries(ctx context.Context, in input, change change) (err error) {
	j.announce(in, change)
	c := &copier{job: j, in: in, ledger: j.newLedger()}
	c.planner = j.newPlanner(in, c.ledger.add, j.events)
	if _, err := in.Open(ctx); err != nil { // first, so that a wrong source path fails before the destination is touched
		return err
	}
	if c.out, err = j.destination.Open(ctx, j.dir, j.sinkInput(in)); err != nil {
		return err
	}
	j.hasOpenedOutput = true
	free, _ := j.freeSpace()
	err = c.copy(ctx)
	read := c.summary()
	j.parting = c.out.Stop(err, read)
	c.ledger.fill(&j.report)
	j.report.InputBytes += read.BytesRead
	return c.explain(err, free)
}

func (c *copier) copy(ctx context.Context) error {
	if c.isEstimate() && c.in.Index == nil {
		return c.estimateWholeDownload(ctx)
	}
	if err := c.openReader(ctx); err != nil {
		return err
	}
	if err := c.preflight(); err != nil || c.isEstimate() {
		return err
	}
	start := time.Now()
	if err := c.putAll(c.planner.Output(c.reader)); err != nil {
		return c.blameShortcut(err)
	}
	read := c.reader.Summary()
	c.report.InputSHA256, c.report.ChecksumVerified = read.SHA256, !read.HasSkipped
	c.suggestShortcuts(read, time.Since(start))

	// Save the index before the planner can fail the run: the index is still
	// useful to a run with other targets.
	index := cmp.Or(read.Index, c.in.Index)
	if err := c.slot.Save(index); err != nil {
		return err
	}
	ending, err := c.planner.Finish()
	if err != nil {
		return c.blameShortcut(err)
	}
	if !c.opts.DryRun {
		if err := c.putAll(c.planner.HeldLinks(c.reader, ending)); err != nil {
			return c.blameShortcut(err)
		}
	}
	return c.commit(ctx, index, ending)
}

func (c *copier) putAll(entries iter.Seq2[*archive.Entry, error]) error {
	for e, err := range entries {
		if err != nil {
			return err
		}
		if err := c.out.Put(e); err != nil {
			return err
		}
		if e.IsOmitted() {
			c.report.ReusedBytes += e.Size
		}
	}
	return nil
}

func (j *job) newPlanner(in input, decided func(plan.Decision), events *events) *plan.Planner {
	return plan.New(plan.Options{
		Rules: j.rules, Filter: j.filter, Move: j.move, AllowMissing: j.opts.AllowMissing, Unserved: in.unserved,
		CanReread: in.Kind != source.Stream, IsIndexed: in.Index != nil, CanLink: j.format != archive.FormatZip, CanRetract: j.opts.Directory != "",
		Note: events.note, Warn: events.warn, Decided: decided,
	})
}

func (j *job) sinkInput(in input) sink.Input {
	return sink.Input{
		Recipe: j.recipe(in.Tarball, j.filter.Policy().Selection.Targets), Tarball: in.FileName,
		IsRemote: in.IsRemote(), IsOffline: in.Kind == source.Missing, Seeks: in.seeks(), Index: in.Index, IndexPath: in.Path,
	}
}

func (c *copier) summary() archive.Summary {
	if c.reader == nil {
		return archive.Summary{}
	}
	return c.reader.Summary()
}
