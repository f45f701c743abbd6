package prune

import (
	"context"
	"errors"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
)

// Run reads the source and writes what is kept. The Report is complete only if
// the error is nil.
//
// Cancelling ctx ends the run, once any Write to Options.Output has returned. No
// goroutine outlives the call.
func Run(ctx context.Context, opts Options) (Report, error) { return run(ctx, &opts, nil) }

// run is Run for an upgrade too, which is nil otherwise.
func run(ctx context.Context, opts *Options, up *upgrade) (Report, error) {
	events := &events{opts: opts}
	report := Report{FormatVersion: reportVersion, Parts: []Part{}}
	err := runSteps(ctx, opts, up, events, &report)
	if errors.Is(err, archive.ErrMisled) && !opts.IsStream() && ctx.Err() == nil {
		events.note(err.Error() + "; starting again without --seek")
		opts.Seek = false
		again, err := run(ctx, opts, up)
		again.InputBytes += report.InputBytes
		return again, err
	}
	report.Warnings = events.allWarnings()
	return report, setup.Explain(ctx, err)
}

// runSteps resolves the options, opens both ends, and copies.
func runSteps(ctx context.Context, opts *Options, up *upgrade, events *events, report *Report) error {
	j, err := resolve(ctx, opts, events, up)
	if err != nil {
		opts.Abort()
		return err
	}
	if opts.Seek && j.sha256 != "" && opts.Index == "" {
		opts.Abort()
		return errSeekAndDigest()
	}
	j.describe(report)

	ends, err := j.open(ctx)
	if err != nil {
		return err
	}
	defer ends.close()
	report.Source, report.Version = ends.input.name, ends.input.version

	if up != nil {
		report.Changes = up.changes(j.origin(report), ends.input.release != nil)
		if opts.DryRun {
			report.UpToDate = len(report.Changes) == 0
			j.warnOfLosses(up.receipt)
			return nil
		}
	}
	if j.isUpToDate(ctx, ends, report) {
		return nil
	}
	j.announce(ends.earlier())
	return ends.input.explain(j.copy(ctx, ends, report))
}
