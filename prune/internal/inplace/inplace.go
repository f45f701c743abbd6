// Package inplace deletes from an existing ROCm what a copy would have left out.
//
// Start with [Slim]. It runs the pipeline over the directory without an output, and collects the dropped entries.
// Deleting cannot be undone, so every refusal, of the directory (refuse.go) or of what would go from it
// (deletions.go), comes before the first deletion (delete.go). It writes nothing, not even a receipt.
package inplace

import (
	"context"
	"errors"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
)

// A Result is what Slim has found and done.
type Result struct {
	pipeline.Result
	FreedBytes int64 // a deleted file frees nothing while another hard link to it stays
}

// Slim deletes from the job's source what the job drops. In a dry run it only makes the checks.
func Slim(ctx context.Context, job pipeline.Job) (Result, error) {
	dir, isDryRun := job.Source.Text, job.Destination.DryRun
	if err := checkDirectory(dir, job); err != nil {
		return Result{}, err
	}

	var kept, dropped []plan.Decision
	tell := job.Decided
	job.Decided = func(d plan.Decision) {
		if d.Keep {
			kept = append(kept, d)
		} else {
			dropped = append(dropped, d)
		}
		tell(d)
	}
	// Plan as for a copy into a directory, which can still drop a symlink when its destination turns out to go.
	job.Destination.Directory, job.Destination.DryRun = dir, true
	job.Reading.NoRootLookup = true
	judged, err := pipeline.Run(ctx, job)
	result := Result{Result: judged}
	if errors.Is(err, plan.ErrLacksTarget) { // the usual remedy, --allow-missing, would delete the kernels that it has
		err = fault.Failed("%w", err).
			WithHint(`name only targets that it has; for another GPU, "rocm-prune install" makes a new ROCm`)
	}
	if err != nil {
		return result, err
	}

	if err := checkDeletions(dir, job, kept, dropped); err != nil || isDryRun {
		return result, err
	}
	result.FreedBytes, err = deleteAll(ctx, dir, job, dropped)
	return result, err
}
