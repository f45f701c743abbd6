package pipeline

import (
	"context"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

// Run does a job that ends in an archive or, in a dry run, in nothing. If it fails, a reader of a stream
// output fails too.
func Run(ctx context.Context, job Job) (result Result, err error) {
	hasOpenedOutput := false
	defer func() {
		if err != nil && !hasOpenedOutput {
			job.Destination.Abort()
		}
	}()
	offer, err := job.Source.Resolve(ctx, job.Reading)
	if err != nil {
		return Result{}, err
	}
	defer offer.Close()

	return TryEachWay(ctx, job, offer.Ways(job.Reading, nil), func(way *source.Way) (Result, error) {
		way.Announce()
		if err := way.Open(ctx); err != nil {
			return Result{}, err
		}
		if job.Destination.DryRun {
			return dryRun(ctx, job, way)
		}
		out, err := job.Destination.Create(ctx)
		if err != nil {
			return Result{}, err
		}
		defer out.Close()
		hasOpenedOutput = true
		return writeArchive(ctx, job, way, out)
	})
}

func writeArchive(ctx context.Context, job Job, way *source.Way, out archive.Sink) (Result, error) {
	result, err := Copy(ctx, job, way, out)
	if err == nil && job.Filter.Policy().Only != nil {
		job.Note("a kept library may need a library that --only has dropped; only -C checks for that")
	}
	if err == nil {
		result.Output, err = out.Commit()
	}
	const worthMentioning = 8 << 20
	if err != nil && ctx.Err() != nil && way.IsRemote() && result.Read.Arrived >= worthMentioning {
		job.Note("nothing is kept: only a download into a directory can be resumed")
	}
	return result, err
}

// dryRun judges every entry, writes nothing, and checks the size that the result would have.
func dryRun(ctx context.Context, job Job, way *source.Way) (Result, error) {
	limit := job.Destination.MaxSize
	if limit > 0 && job.Destination.Format != archive.FormatTar {
		job.Warn("--max-size is not checked: a dry run cannot tell a compressed size")
		limit = 0
	}
	result, err := Copy(ctx, job, way, nil)
	size := result.Totals.Kept.Bytes
	if job.Destination.Directory == "" {
		size = result.Totals.tarSize()
	}
	if err == nil && limit > 0 && size > limit {
		return result, &archive.SizeError{Limit: limit}
	}
	return result, err
}
