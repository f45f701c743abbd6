package prune

import (
	"context"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/update"
)

// Run reads the source and writes what is kept. The Report is complete only if the error is nil.
//
// A run into a Directory skips the download of files that are already on disk, if an index identifies them. The
// index may be the install's own, that of a stopped run, or Options.Index.
//
// Cancelling ctx ends the run, once any Write to Options.Output has returned. No goroutine outlives the call.
func Run(ctx context.Context, opts Options) (Report, error) {
	if opts.InPlace {
		return slimInPlace(ctx, opts)
	}
	if opts.Directory != "" && !opts.DryRun {
		return updateDirectory(ctx, UpgradeOptions{Options: opts}, update.Unpack)
	}
	settings, from := opts.settings(), FromOptions
	if len(text.SplitList(settings.Targets)) == 0 {
		settings.Targets, from = []string{"native"}, FromMachine
		if opts.DryRun && len(DetectGPUs(ctx, nil)) == 0 {
			settings.Targets, from = []string{"all"}, FromInput
		}
	}
	events := &events{opts: &opts}
	job, err := newJob(ctx, settings, events)
	if err != nil {
		opts.Abort()
		return Report{}, pipeline.Explain(ctx, err)
	}
	onlyWritesIndex := opts.DryRun && job.Reading.Index.IsSet()
	events.sayTargets(from, !onlyWritesIndex)

	result, err := pipeline.Run(ctx, job)
	report := newReport(job, result)
	report.Warnings = events.allWarnings()
	return report, pipeline.Explain(ctx, err)
}

// newJob checks the settings, and joins them with the rest of the options that events has.
func newJob(ctx context.Context, settings pipeline.Settings, events *events) (pipeline.Job, error) {
	o := events.opts
	job, err := pipeline.NewJob(ctx, settings, pipeline.Environment{
		Destination: o.destination(events.warn), Stdin: o.Input, MaxAge: o.MaxAge,
		Network: archive.URLOptions{
			Header: o.Header, Retries: o.Retries, StallTimeout: o.StallTimeout, Connections: o.Connections,
			LimitRate: o.LimitRate, HTTPClient: o.HTTPClient, OnNote: events.note,
		},
		Events: pipeline.Events{
			Note: events.note, Warn: events.warn, Decided: events.decided, Progress: events.progress,
			Restarted: events.forgetWarnings,
		},
		VetDirectory: func(ctx context.Context, root string, job pipeline.Job) (string, error) {
			return receipt.VetSource(ctx, root, job.Rules, job.Filter, job.Warn)
		},
	})
	events.filter = job.Filter
	return job, err
}
