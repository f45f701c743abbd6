package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Cost is how many bytes a run will fetch, reuse and write. It is known in advance only if the input lists its
// entries, as by an index. If a kept hard link points to a dropped file, that file's content counts in Fetch only.
type Cost struct {
	Fetch int64 `json:"fetch"` // to read from the source
	Reuse int64 `json:"reuse"` // in files that are already on disk
	Write int64 `json:"write"` // to write for all other files, unpacked
}

func (c Cost) String() string {
	return fmt.Sprintf("%s to fetch, %s to reuse, %s to write",
		text.Size(c.Fetch), text.Size(c.Reuse), text.Size(c.Write))
}

// Estimate tells what Copy would cost, as far as that can be known without fetching an entry. If the input
// lists its entries, Estimate also fails where Copy would.
func Estimate(ctx context.Context, job Job, way *source.Way, stock Stock) (result Result, err error) {
	if way.Kind == source.Directory { // whose entries can be judged without reading a file
		result, err = Copy(ctx, job, way, nil)
		size := result.Totals.Kept.Bytes
		result.Cost, result.DownloadBytes, result.RoomBytes = &Cost{Fetch: size, Write: size}, size, size
		return result, cmp.Or(err, checkRoom(job, size))
	}
	result = Result{Way: way, Totals: newTotals(job)}
	if way.MayList() {
		planner := newPlanner(job, way, result.Totals)
		opts := archive.ReadOptions{Want: planner.Want}
		if way.HasDigests() {
			opts.Has = stock.Has
		}
		reader, err := way.NewReader(ctx, opts)
		if err != nil {
			return result, err
		}
		if err := workOutCost(job, reader, planner, stock, &result); err != nil {
			return result, err
		}
	}
	if result.Cost == nil && result.DownloadBytes == 0 {
		result.DownloadBytes, err = way.DownloadSize(ctx)
	}
	return result, err
}

// preflight tells the cost before the download starts, as far as the input has listed its entries. If it has
// listed all, an unfit result or a lack of disk space fails here, before any entry is fetched. stock may be nil.
func preflight(job Job, reader *archive.Reader, planner *plan.Planner, stock Stock, result *Result) error {
	if job.Destination.DryRun {
		sayWhatADryRunReads(job, result.Way, reader.Summary())
		return nil
	}
	if err := workOutCost(job, reader, planner, stock, result); err != nil {
		return err
	}
	switch cost, way := result.Cost, result.Way; {
	case cost != nil && way.Index != nil:
		job.Note("by the index: " + cost.String())
	case cost != nil:
		job.Note(cost.String())
	case way.Index == nil && result.DownloadBytes > 0:
		job.Note(text.Size(result.DownloadBytes) + " to fetch")
	}
	return nil
}

// sayWhatADryRunReads tells the user if a dry run takes as long as a real one.
func sayWhatADryRunReads(job Job, way *source.Way, read archive.Summary) {
	const why = ", since only that shows what is in it"
	switch {
	case read.IsListed, way.Kind == source.Directory, way.Seeks:
	case read.ToRead > 0:
		job.Note("a dry run still reads a tar of " + text.Size(read.ToRead) + why)
	default:
		job.Note("a dry run still reads the whole tarball" + why)
	}
}

// workOutCost fills in the Cost, DownloadBytes and RoomBytes of result, and fails if the result would be unfit or
// too large for the disk.
func workOutCost(job Job, reader *archive.Reader, planner *plan.Planner, stock Stock, result *Result) error {
	read := reader.Summary()
	if x := result.Way.Index; x != nil && x.IsPartial() {
		job.Note(fmt.Sprintf("resuming: a stopped run has read the first %s, so there are %s to fetch",
			text.Size(read.Resumable), text.Size(read.ToRead)))
	}
	cost := Cost{Fetch: read.ToRead}
	if read.IsListed {
		ending, err := planner.Finish()
		if err != nil {
			return err
		}
		for _, rescues := range ending.Rereads {
			cost.Fetch += reader.RereadSize(rescues.Offsets())
		}
		result.Cost = &cost
	}

	cost.Write = result.Totals.Kept.Bytes
	for info := range reader.Omitted() {
		name, _ := job.Move.Name(info.Name)
		cost.Reuse += info.Size
		if info.Size > 0 && !stock.NeedsCopy(strings.TrimPrefix(archive.Clean(name), planner.Wrapper()), info) {
			cost.Write -= info.Size
		}
	}
	result.DownloadBytes, result.RoomBytes = cost.Fetch, cost.Write
	return checkRoom(job, cost.Write)
}

func checkRoom(job Job, needed int64) error {
	out := job.Destination
	free, isKnown := out.freeSpace()
	if !isKnown || free >= needed {
		return nil
	}
	return fault.New(fault.ErrNoRoom, "%s needs %s of room, and only %s is free",
		out.Directory+out.File, text.Size(needed), text.Size(free)).
		WithHint("%s", waysToMakeRoom(job.Filter.Policy()))
}

// explainFullDisk adds to the error of a full disk how far the run got, and how to keep less.
func explainFullDisk(ctx context.Context, job Job, result Result, err error, freeAtStart int64) error {
	figures := fmt.Sprintf("%s of files had been kept from the first %s",
		text.Size(result.Totals.Kept.Bytes), text.Size(result.Read.BytesRead))
	total := result.DownloadBytes
	if total == 0 {
		total, _ = result.Way.DownloadSize(ctx) // zero if it is not known
	}
	if total > 0 {
		figures += " of " + text.Size(total)
	}
	if freeAtStart > 0 {
		figures += fmt.Sprintf(", and %s was free at the start", text.Size(freeAtStart))
	}
	return fault.Failed("%w; %s", err, figures).WithHint("%s; -n shows the size", waysToMakeRoom(job.Filter.Policy()))
}

// waysToMakeRoom returns the hint for a full disk. It names only the flags that would make the result smaller.
func waysToMakeRoom(policy rules.Policy) string {
	var flags []string
	if policy.Only == nil {
		flags = append(flags, "--only")
	}
	if policy.Profile == "sdk" {
		flags = append(flags, "--profile runtime")
	}
	if policy.Only == nil && policy.Kpack == rules.KpackKeep {
		flags = append(flags, "--kpack blas")
	}
	if policy.Selection.All || len(policy.Selection.Targets) > 1 {
		flags = append(flags, "fewer targets")
	}
	if len(flags) == 0 {
		return "free some space, or choose another disk"
	}
	return "free some space, or keep less with " + strings.Join(flags, " or ")
}
