package prune

import (
	"context"

	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
)

// Run reads the source and writes what is kept. The Report is complete only if
// the error is nil.
//
// A run into a Directory skips the download of files that are already on disk,
// if an index identifies them. The index may be the install's own, that of a
// stopped run, or Options.Index.
//
// Cancelling ctx ends the run, once any Write to Options.Output has returned. No
// goroutine outlives the call.
func Run(ctx context.Context, opts Options) (Report, error) { return run(ctx, &opts, nil) }

// run implements Run, Install and Upgrade. For Run, repeat is nil.
func run(ctx context.Context, opts *Options, repeat *repeat) (Report, error) {
	j := newJob(opts, repeat)
	err := j.run(ctx)
	if err != nil && !j.hasOpenedOutput {
		opts.Abort()
	}
	if err == nil && opts.Directory != "" && !opts.DryRun {
		gpu.WarnIfShutOut(j.report.Targets, j.warn)
	}
	j.report.Warnings = j.allWarnings()
	return j.report, setup.Explain(ctx, err)
}

func (j *job) run(ctx context.Context) error {
	if err := j.parseOptions(ctx); err != nil {
		return err
	}
	if err := j.inspectDirectory(ctx); err != nil {
		return err
	}
	if isDone, err := j.updateWithoutSource(ctx); isDone || err != nil {
		return err
	}
	offer, err := j.resolveSource(ctx)
	if err != nil {
		return err
	}
	defer offer.Close()
	change, choice, err := j.decide(ctx, offer)
	if err != nil {
		return err
	}
	if !change.needsFiles {
		return j.finishUpToDate(ctx, change)
	}

	err = j.copyEntries(ctx, input{Choice: choice, unserved: offer.Unserved, maySeek: j.opts.Seek}, change)
	// A download is at stake, and the server rather than the index may have failed. So verify the
	// index again, and resume once.
	if failed := j.failedShortcut(ctx, err); failed != nil && j.dir != nil && j.dir.HasWorkspace() {
		j.startAgain(failed.Error() + "; trying to resume")
		if choice, err = j.indexes.ChooseAgain(ctx, offer.Tarballs); err == nil {
			err = j.copyEntries(ctx, input{Choice: choice, unserved: offer.Unserved}, change)
		}
	}
	// If an index or a seek has still failed, read the whole tarball.
	if failed := j.failedShortcut(ctx, err); failed != nil {
		j.startAgain(failed.Error() + "; starting again without " + failed.shortcut)
		err = j.copyEntries(ctx, input{Choice: j.indexes.Without(offer.Tarballs), unserved: offer.Unserved}, change)
	}
	j.reportLeftovers()
	return err
}
