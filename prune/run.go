package prune

import (
	"context"

	"github.com/rocm-prune/rocm-prune/internal/codec"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/output"
	"github.com/rocm-prune/rocm-prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/internal/release"
	"github.com/rocm-prune/rocm-prune/internal/source"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
)

// Run reads the source and writes what is kept. The Report is complete only if
// the error is nil.
//
// Cancelling ctx ends the run, once any Write to Options.Output has returned. No
// goroutine outlives the call.
func Run(ctx context.Context, opts Options) (Report, error) {
	r := &run{opts: opts, report: Report{FormatVersion: reportVersion}, parts: parts{}, sizes: output.Sizes{}}
	r.events.opts = &r.opts
	err := r.do(ctx)
	r.close()
	r.report.InputBytes, r.report.Parts, r.report.Warnings = r.read.Load(), r.parts.sorted(), r.allWarnings()
	if err != nil && ctx.Err() != nil {
		return r.report, context.Cause(ctx)
	}
	return r.report, r.sizes.Explain(r.explainMissing(codec.Explain(err)))
}

// A run is the state of one call. Data flows one way through it: from the source
// through a decoder and a scanner, past the planner, to the output.
type run struct {
	opts Options
	events
	settings

	client  *fetch.Client
	release *release.Release // nil unless the source is one
	source  source.Source
	index   indexing
	planner *plan.Planner
	held    held
	output  output.Output

	report  Report
	parts   parts
	sizes   output.Sizes
	dropped []receipt.Name
}

func (r *run) do(ctx context.Context) (err error) {
	if err := r.checkNotInput(); err != nil {
		return err
	}
	spec := r.outputSpec()
	if spec.Streams() {
		// First of all, so that any failure reaches the reader.
		if r.output, err = output.Open(spec); err != nil {
			return err
		}
	}
	if err := r.settle(ctx, spec); err != nil {
		return err
	}
	if err := r.openSource(); err != nil {
		return err
	}
	if r.output == nil {
		if r.output, err = output.Open(spec); err != nil {
			return err
		}
	}
	if err := r.findRelease(ctx); err != nil || r.isUpToDate(ctx) {
		return err
	}
	r.announce()
	if err := r.openIndex(ctx); err != nil {
		return err
	}
	return r.copy(ctx)
}

func (r *run) copy(ctx context.Context) (err error) {
	r.planner = r.newPlanner()
	read := r.readWhole
	if r.index.fitting != nil {
		read = r.readIndexed
	}
	ending, trailer, err := read(ctx)
	if err == nil {
		err = r.finishLinks(ctx, ending)
	}
	if err != nil {
		return err
	}
	if r.report.InputTargets = r.planner.Present(); r.filter.Selection.All {
		r.report.Targets = r.report.InputTargets
	}
	if r.report.Dropped.Entries > 0 || r.move != (tarstream.Move{}) || len(ending.Rereads) > 0 {
		trailer = 0 // only a whole copy ends as the input does
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	result, err := r.output.Commit(output.End{Trailer: trailer, Origin: r.origin()})
	r.report.OutputBytes, r.report.OutputSHA256 = result.Size, result.SHA256
	return err
}

func (r *run) newPlanner() *plan.Planner {
	_, seekable := r.source.(source.Seekable)
	return plan.New(plan.Options{
		Rules: r.rules, Filter: r.filter, Move: r.move, AllowMissing: r.opts.AllowMissing,
		CanReread: seekable, CanLink: r.format != codec.Zip, CanRetract: r.opts.Directory != "",
		Note: r.note, Warn: r.warn,
		Decided: func(d plan.Decision) {
			r.parts.add(&r.report, d)
			if d.Keep && r.opts.MaxSize > 0 {
				r.sizes.Add(d.Path, d.Size)
			}
			if !d.Keep && d.Forced && r.opts.Directory != "" {
				r.dropped = append(r.dropped, receipt.Name(d.Path))
			}
			r.entry(Entry{Path: d.Path, Size: d.Size, Kept: d.Keep, Rule: d.Rule})
		},
	})
}

func (r *run) close() {
	if r.output != nil {
		r.output.Close()
	}
	if r.index.file != nil {
		r.index.file.Close()
	}
	if r.source != nil {
		r.source.Close()
	}
	if r.client != nil {
		r.client.Close()
	}
}
