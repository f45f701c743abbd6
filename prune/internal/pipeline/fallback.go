package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

// TryEachWay calls attempt with the best way to read the input. If that way's shortcut is to blame for a
// failure, it goes on with the next way, and in the end reads the input whole. A stream output gets only one
// attempt, since it cannot take back the entries that it has written.
//
// attempt opens the output, calls [Copy], and commits.
func TryEachWay(
	ctx context.Context, job Job, ways *source.Ways, attempt func(*source.Way) (Result, error),
) (Result, error) {
	way, err := ways.Best(ctx)
	if err != nil {
		return Result{}, err
	}
	var wastedBytes int64
	for {
		freeAtStart, _ := job.Destination.freeSpace()
		result, err := attempt(way)
		result.Read.BytesRead += wastedBytes
		if err == nil {
			return result, nil
		}
		if !isShortcutToBlame(way, result, err) || ctx.Err() != nil {
			return result, way.Explain(explain(ctx, job, result, err, freeAtStart))
		}
		if result.Read.HasSkipped && !errors.Is(err, archive.ErrMisled) && !errors.Is(err, fetch.ErrDownload) {
			err = fmt.Errorf("%w, or else %w", err, archive.ErrMisled)
		}
		if job.Destination.IsStream() {
			return result, explainFailedShortcut(way, err)
		}

		ways.Discard()
		next, nextErr := ways.Best(ctx)
		if nextErr != nil {
			return result, nextErr
		}
		if next.Index != nil {
			job.Note(err.Error() + "; trying to resume")
		} else {
			job.Note(err.Error() + "; starting again without " + way.Shortcut())
		}
		job.Restarted()
		way, wastedBytes = next, result.Read.BytesRead
	}
}

// isShortcutToBlame reports whether an attempt may have failed only because it did not read the whole input. That
// holds for any failure to get the entries, whether of the server or of the data.
func isShortcutToBlame(way *source.Way, result Result, err error) bool {
	_, hasOtherDigest := errors.AsType[*archive.DigestError](err)
	_, isTooLarge := errors.AsType[*archive.SizeError](err)
	switch {
	case way.Shortcut() == "":
		return false
	case errors.Is(err, archive.ErrEntry), errors.Is(err, archive.ErrLimit):
		return result.Read.HasSkipped // a seek that lands in the wrong place may mistake a file's content for entries
	}
	return result.hasFailedMidway && !errors.Is(err, fault.ErrWriting) && !isTooLarge && !hasOtherDigest
}

func explainFailedShortcut(way *source.Way, err error) error {
	if !way.Seeks {
		return way.Explain(err)
	}
	return fault.Failed("%w", err).WithHint("run again without --seek, or write to a file or directory, " +
		"where the run retries without --seek by itself")
}

// explain adds what a copy has found out to the error of a result that is too large.
func explain(ctx context.Context, job Job, result Result, err error, freeAtStart int64) error {
	switch {
	case result.Totals == nil: // the copy had not begun
		return err
	case fault.IsDiskFull(err) && errors.Is(err, fault.ErrNoRoom):
		return explainFullDisk(ctx, job, result, err, freeAtStart)
	}
	return result.Totals.sizes.Explain(err)
}
