package prune

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Cost is what a run will take, in bytes. Only an index tells that beforehand. A
// dropped file that a kept hard link needs after all is not counted.
type Cost struct {
	Fetch int64 `json:"fetch"` // from the source
	Reuse int64 `json:"reuse"` // of files that are at hand
	Write int64 `json:"write"` // of the other files, unpacked
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

// tellCost says what the run will take, and refuses one that has too little room.
func (c *copier) tellCost(r *reading) error {
	cost := &Cost{Fetch: r.Summary().ToRead, Reuse: c.reuse.bytes, Write: c.totals.all.kept.Bytes - c.reuse.noWrite}
	if c.opts.DryRun && !c.isEstimate() {
		return nil // it has wanted nothing
	}
	c.report.Cost = cost
	if !c.isEstimate() {
		c.note(fmt.Sprintf("by the index: %s to fetch, %s to reuse, %s to write", size(cost.Fetch), size(cost.Reuse), size(cost.Write)))
	}
	place, free, isKnown := c.freeSpace()
	if !isKnown || free >= cost.Write {
		return nil
	}
	return fault.New(ErrNoRoom, "%s needs %s of room, and only %s is free", place, size(cost.Write), size(free)).WithHint("%s", c.waysToMakeRoom())
}

// freeSpace returns the room at the destination, if the result takes as much as its files do.
func (c *copier) freeSpace() (place string, free int64, isKnown bool) {
	switch {
	case c.ends.install() != nil:
		free, isKnown = c.ends.install().FreeSpace()
		return c.opts.Directory, free, isKnown
	case c.isEstimate():
		free, isKnown = osfile.FreeSpace(c.opts.Directory)
		return c.opts.Directory, free, isKnown
	case c.format == archive.FormatTar && !c.opts.IsStream():
		free, isKnown = osfile.FreeSpace(filepath.Dir(c.opts.OutputFile))
		return c.opts.OutputFile, free, isKnown
	}
	return "", 0, false
}

// explainFullDisk adds the figures that are known to the error of a disk that has filled up.
func (c *copier) explainFullDisk(err error, read archive.Summary) error {
	if !fault.IsDiskFull(err) || !errors.Is(err, ErrNoRoom) {
		return err
	}
	figures := fmt.Sprintf("%s of files had been kept from the first %s", size(c.totals.all.kept.Bytes), size(read.BytesRead))
	if source := c.ends.input.source; source != nil && source.Size() > 0 {
		figures += " of " + size(source.Size())
	}
	if c.freeAtStart > 0 {
		figures += fmt.Sprintf(", and %s was free at the start", size(c.freeAtStart))
	}
	return fault.Failed("%w; %s", err, figures).WithHint("%s; -n shows the size", c.waysToMakeRoom())
}

// waysToMakeRoom offers only the flags that would still keep less.
func (c *copier) waysToMakeRoom() string {
	policy := c.filter.Policy()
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
