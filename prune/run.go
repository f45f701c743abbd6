package prune

import (
	"context"
	"errors"

	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
)

// Run reads the source and writes what is kept. The Report is complete only if
// the error is nil.
//
// Into a Directory, it fetches only what is not there already, as far as an index tells:
// the install's own, that of a stopped run, or the one in Options.Index.
//
// Cancelling ctx ends the run, once any Write to Options.Output has returned. No
// goroutine outlives the call.
func Run(ctx context.Context, opts Options) (Report, error) { return run(ctx, &opts, nil) }

// A shortcutError is the failure of a run that did not simply read all of its source,
// and that may succeed if it does.
type shortcutError struct {
	error
	shortcut string // such as "--seek"
}

func (e *shortcutError) Unwrap() error { return e.error }

// run is Run for an upgrade too, which is nil otherwise.
func run(ctx context.Context, opts *Options, up *upgrade) (Report, error) {
	events := &events{opts: opts}
	report := Report{FormatVersion: reportVersion, Parts: []Part{}}
	j, err := resolve(ctx, opts, events, up)
	if err != nil {
		opts.Abort()
		return report, setup.Explain(ctx, err)
	}
	report = j.newReport()
	err = j.attempt(ctx, &report)
	if failed, ok := errors.AsType[*shortcutError](err); ok && !opts.IsStream() && ctx.Err() == nil {
		events.note(err.Error() + "; starting again without " + failed.shortcut)
		events.forgetWarnings()
		inVain := report.InputBytes
		j.isPlain, report = true, j.newReport()
		err = j.attempt(ctx, &report)
		report.InputBytes += inVain
	}
	if err == nil && opts.Directory != "" && !opts.DryRun {
		gpu.WarnIfShutOut(report.Targets, events.warn)
	}
	report.Warnings = events.allWarnings()
	return report, setup.Explain(ctx, err)
}

// attempt opens both ends, and copies unless the directory is right already.
func (j *job) attempt(ctx context.Context, report *Report) error {
	old := j.peekAtInstall()
	if isDone, err := confirmPinned(ctx, j, old, report); isDone || err != nil {
		return err
	}
	ends, err := openEnds(ctx, j, old)
	if err != nil {
		return err
	}
	defer ends.close()
	report.Source, report.Version = ends.input.name, ends.input.version

	if ends.old != nil {
		verdict, err := compare(ctx, j, ends.old, ends.input, report)
		if err != nil {
			return err
		}
		if !verdict.mustInstall {
			return verdict.settle(ctx, j, ends.install(), report)
		}
		announce(j, ends.old, ends.input.version)
	}
	return ends.input.explain(copyInput(ctx, j, ends, report))
}
