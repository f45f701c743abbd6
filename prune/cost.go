package prune

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Cost is how many bytes a run will fetch, reuse and write. It is known in
// advance only with an index. If a kept hard link points to a dropped file,
// that file's content counts in Fetch only.
type Cost struct {
	Fetch int64 `json:"fetch"` // to read from the source
	Reuse int64 `json:"reuse"` // in files that are already on disk
	Write int64 `json:"write"` // to write for all other files, unpacked
}

// isEstimate reports whether the run is the dry run of Install or Upgrade, which fetches no entry.
func (j *job) isEstimate() bool { return j.repeat != nil && j.opts.DryRun }

func (c *copier) estimateWholeDownload(ctx context.Context) error {
	if c.in.Listed != nil && c.in.Listed.Size > 0 {
		c.report.DownloadBytes = c.in.Listed.Size
		return nil
	}
	probe, err := c.in.Probe(ctx)
	c.report.DownloadBytes = max(0, probe.Size)
	return err
}

// preflight uses the index, if there is one, to report the cost before the
// download starts. With a complete index the planner has already judged every
// entry, so an unfit result or a lack of disk space fails here, before any
// entry is fetched.
func (c *copier) preflight() error {
	read := c.reader.Summary()
	switch {
	case c.in.Index == nil:
		return nil
	case c.in.Index.IsPartial():
		c.report.DownloadBytes = read.ToRead
		c.note(fmt.Sprintf("resuming: a stopped run has read the first %s, so there are %s to fetch", text.Size(read.Resumable), text.Size(read.ToRead)))
		return nil
	}
	ending, err := c.planner.Finish()
	if err != nil || c.opts.DryRun && !c.isEstimate() {
		return err
	}
	cost := c.costOf(ending)
	c.report.Cost, c.report.DownloadBytes = &cost, cost.Fetch
	if !c.isEstimate() {
		c.note(fmt.Sprintf("by the index: %s to fetch, %s to reuse, %s to write", text.Size(cost.Fetch), text.Size(cost.Reuse), text.Size(cost.Write)))
	}
	if free, isKnown := c.freeSpace(); isKnown && free < cost.Write {
		return fault.New(ErrNoRoom, "%s needs %s of room, and only %s is free", c.opts.Directory+c.opts.OutputFile, text.Size(cost.Write), text.Size(free)).
			WithHint("%s", c.waysToMakeRoom())
	}
	return nil
}

func (c *copier) costOf(ending plan.Ending) Cost {
	cost := Cost{Fetch: bytesToFetch(c.reader, ending), Write: c.ledger.all.kept.Bytes}
	for info := range c.reader.Omitted() {
		name, _ := c.move.Name(info.Name)
		name = strings.TrimPrefix(archive.Clean(name), c.planner.Wrapper())
		cost.Reuse += info.Size
		if info.Size > 0 && !c.dir.Survey.NeedsCopy(name, info.ContentHash) {
			cost.Write -= info.Size
		}
	}
	return cost
}

func bytesToFetch(reader *archive.Reader, ending plan.Ending) int64 {
	size := reader.Summary().ToRead
	for _, rescues := range ending.Rereads {
		size += reader.RereadSize(rescues.Offsets())
	}
	return size
}

// freeSpace returns the free bytes at the destination. It answers only for a
// directory or a plain tar file, whose size can be predicted from the files.
func (j *job) freeSpace() (free int64, isKnown bool) {
	switch {
	case j.dir != nil:
		return j.dir.FreeSpace()
	case j.format == archive.FormatTar && !j.opts.IsStream() && !j.opts.DryRun:
		return osfile.FreeSpace(filepath.Dir(j.opts.OutputFile))
	}
	return 0, false
}

// explain adds context to the error of an attempt. For a full disk, that is how
// far the run got and how to keep less.
func (c *copier) explain(err error, freeAtStart int64) error {
	if !fault.IsDiskFull(err) || !errors.Is(err, ErrNoRoom) {
		return c.in.Explain(c.ledger.sizes.Explain(err))
	}
	figures := fmt.Sprintf("%s of files had been kept from the first %s", text.Size(c.ledger.all.kept.Bytes), text.Size(c.summary().BytesRead))
	if c.in.Size() > 0 {
		figures += " of " + text.Size(c.in.Size())
	}
	if freeAtStart > 0 {
		figures += fmt.Sprintf(", and %s was free at the start", text.Size(freeAtStart))
	}
	return fault.Failed("%w; %s", err, figures).WithHint("%s; -n shows the size", c.waysToMakeRoom())
}

// waysToMakeRoom returns the hint for a full disk. It names only the flags that
// would make this run's result smaller.
func (j *job) waysToMakeRoom() string {
	policy := j.filter.Policy()
	var flags []string
	if policy.Only == nil {
		flags = append(flags, "--only")
	}
	if policy.Profile == "sdk" {
		flags = append(flags, "--profile runtime")
	}
	if policy.Only == nil && policy.Kpack == rules.Kpack(KpackKeep) {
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
