package prune

import (
	"context"

	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
)

// Run reads the source and writes what is kept. The Report is complete only if
// the error is nil.
//
// Cancelling ctx ends the run, once any Write to Options.Output has returned. No
// goroutine outlives the call.
func Run(ctx context.Context, opts Options) (Report, error) {
	events := &events{opts: &opts}
	report := Report{FormatVersion: reportVersion, Parts: []Part{}}
	err := run(ctx, &opts, events, &report)
	report.Warnings = events.allWarnings()
	return report, setup.Explain(ctx, err)
}

// run has three steps: resolve the options, open both ends, and copy.
func run(ctx context.Context, opts *Options, events *events, report *Report) error {
	j, err := resolve(ctx, opts, events)
	if err != nil {
		opts.Abort()
		return err
	}
	j.describe(report)

	ends, err := j.open(ctx)
	if err != nil {
		return err
	}
	defer ends.close()
	report.Source, report.Version = ends.input.name, ends.input.version

	if j.isUpToDate(ctx, ends, report) {
		return nil
	}
	j.announce(ends)
	return ends.input.explain(j.copy(ctx, ends, report))
}
