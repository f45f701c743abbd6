package prune

import (
	"context"
	"errors"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/index"
	"github.com/rocm-prune/rocm-prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/internal/source"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
)

// readIndexed judges all entries from the index, and then fetches the kept ones.
func (r *run) readIndexed(ctx context.Context) (end plan.Ending, trailer int64, err error) {
	x := r.index.fitting
	r.report.Indexed = true
	if err := r.checkDigest(x.SHA256[:]); err != nil {
		return end, 0, err
	}
	var (
		wanted  []*tarstream.Info
		actions []plan.Action
		offsets []int64
	)
	for i := range x.Entries {
		info := &x.Entries[i].Info
		action, err := r.planner.Judge(*info)
		if err != nil {
			return end, 0, err
		}
		if action != plan.Drop {
			wanted, actions, offsets = append(wanted, info), append(actions, action), append(offsets, info.Offset)
		}
	}
	if end, err = r.planner.Finish(); err != nil {
		return end, 0, err
	}
	if r.opts.DryRun {
		for i := 0; i < len(wanted) && err == nil; i++ {
			err = r.output.Put(&tarstream.Entry{Info: *wanted[i]}, nil)
		}
		return end, 0, err
	}
	return end, x.Trailer, r.visitIndexed(ctx, offsets, func(i int, e *tarstream.Entry, body *tarstream.Body) error {
		if e.Info != *wanted[i] {
			return index.ErrMismatch
		}
		return r.take(actions[i], e, body)
	})
}

// visitIndexed fetches the entries at the given offsets.
func (r *run) visitIndexed(ctx context.Context, offsets []int64, use visitor) error {
	x := r.index.fitting
	ranges, total := x.Ranges(offsets), int64(0)
	for _, byteRange := range ranges {
		total += byteRange.End - byteRange.Start
	}
	ctx, interrupt := context.WithCancel(ctx)
	in := r.source.(source.Seekable).Ranges(ctx, ranges)
	defer in.Close()
	counted, stop := r.watch(in, func() int64 { return total })
	defer stop()
	pieces := x.Read(ctx, counted, offsets, r.threads())
	defer pieces.Close()
	defer interrupt() // first, since Close waits for a Read

	err := visit(tarstream.NewScanner(pieces, r.output.Observe), offsets, use)
	if err == nil {
		err = pieces.Finish()
	}
	if errors.Is(err, index.ErrMismatch) {
		return fault.Failed("%s %w", r.source.Name(), err).
			WithHint("one of the two is damaged or has changed; delete the index, or run without --index")
	}
	return err
}
