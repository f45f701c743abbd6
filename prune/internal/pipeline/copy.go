package pipeline

import (
	"cmp"
	"context"
	"io"
	"iter"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

// An Output takes the kept entries. An [archive.Sink] is one.
type Output interface {
	Put(*archive.Entry) error
}

// An archive needs nothing of the next two interfaces, which only a directory offers.

// A Stock is the files that are on disk already, and so need not be fetched.
type Stock interface {
	Has(archive.Info) bool

	// NeedsCopy reports whether reusing an entry under a name takes more disk space.
	NeedsCopy(name string, info archive.Info) bool
}

// A Tree is an Output that unpacks, and so can do more than an archive.
type Tree interface {
	Output
	Stock

	// IndexLog returns the writer for the index that is built while reading. It may return nil.
	IndexLog() io.Writer

	// Remove takes back an entry that was put.
	Remove(name string) error
}

// A Result is what a copy has found and done. After a failure it tells how far the copy got.
type Result struct {
	Way          *source.Way
	Read         archive.Summary
	Totals       *Totals
	IsAllRead    bool     // every entry has been read, and the input's checksums have passed
	ReusedBytes  int64    // in entries that were put without being fetched
	InputTargets []string // the targets for which the input has kernels
	HasRoot      bool     // the input has the shape of a ROCm tree

	Cost          *Cost // nil unless the input listed all of its entries in advance
	DownloadBytes int64 // what the copy fetches, if that was known in advance
	RoomBytes     int64 // the disk space that the entries listed in advance need; without a Cost, more is needed

	Output archive.Result // set by the caller that commits

	hasFailedMidway bool // the error came while entries were moving, and is not the planner's
}

// Copy reads an input once, and puts the kept entries into out. The caller commits. With a nil out, Copy only
// judges the entries.
func Copy(ctx context.Context, job Job, way *source.Way, out Output) (result Result, err error) {
	result = Result{Way: way, Totals: newTotals(job)}
	planner := newPlanner(job, way, result.Totals)
	var plannerErr error
	opts := archive.ReadOptions{Threads: job.Destination.Threads, Group: planner.Group, OnProgress: job.Progress}
	opts.Want = func(info archive.Info) (isWanted bool, err error) {
		isWanted, plannerErr = planner.Want(info)
		return isWanted && out != nil, plannerErr
	}
	tree, isTree := out.(Tree)
	if isTree {
		opts.Has, opts.IndexLog = tree.Has, tree.IndexLog()
	}
	reader, err := way.Read(ctx, opts)
	if err != nil {
		return result, err
	}
	defer func() { result.Read = reader.Summary() }()
	if err := preflight(job, reader, planner, tree, &result); err != nil {
		return result, err
	}

	putAll := func(entries iter.Seq2[*archive.Entry, error]) error {
		for e, err := range entries {
			if err == nil {
				err = out.Put(e)
			}
			if err != nil {
				result.hasFailedMidway = plannerErr == nil
				return err
			}
			if e.IsOmitted() {
				result.ReusedBytes += e.Size
			}
		}
		return nil
	}
	start := time.Now()
	if err := putAll(planner.Output(reader)); err != nil {
		return result, err
	}
	result.IsAllRead = true
	suggestShortcuts(job, way, reader.Summary(), time.Since(start))

	// Save the index before the planner can fail the run, since it is still useful to a run with other targets.
	if err := way.SaveIndex(cmp.Or(reader.Summary().Index, way.Index)); err != nil {
		return result, err
	}
	ending, err := planner.Finish()
	result.InputTargets, result.HasRoot = planner.Present(), planner.HasRoot()
	if err != nil || out == nil {
		return result, err
	}
	if err := putAll(planner.HeldLinks(reader, ending)); err != nil {
		return result, err
	}
	for _, name := range ending.Retract { // the planner retracts only from a directory
		if err := tree.Remove(name); err != nil {
			return result, err
		}
	}
	return result, nil
}

func newPlanner(job Job, way *source.Way, totals *Totals) *plan.Planner {
	return plan.New(plan.Options{
		Rules: job.Rules, Filter: job.Filter, Move: job.Move,
		AllowMissing: job.Reading.AllowMissing, Unserved: way.Unserved,
		CanReread:  way.Kind != source.Stream,
		CanLink:    job.Destination.Format != archive.FormatZip,
		CanRetract: job.Destination.Directory != "",
		Note:       job.Note, Warn: job.Warn,
		Decided: func(d plan.Decision) {
			totals.add(d)
			job.Decided(d)
		},
	})
}

// suggestShortcuts mentions the ways to download less, if they would have saved much of a slow download.
func suggestShortcuts(job Job, way *source.Way, read archive.Summary, took time.Duration) {
	if way.IsRemote() && isWorthAShortcut(job.Reading, read, took) {
		job.Note("with --wheels, a release costs only what is kept, as a tarball does with a shelf of indexes " +
			"(--index); without either, --seek skips up to " + text.Size(read.Skippable))
	}
}

func isWorthAShortcut(opts source.Options, read archive.Summary, took time.Duration) bool {
	const gigabyte, slowRate = 1e9, 250e6 // above slowRate bytes a second, decoding takes much of the time
	hasChosen := opts.Wheels || opts.Index.IsSet() || opts.Seek || opts.SHA256 != ""
	return !hasChosen && read.Skippable > gigabyte && float64(read.BytesRead)/took.Seconds() < slowRate
}
