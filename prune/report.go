package prune

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/prune/internal/update"
	"github.com/rocm-prune/rocm-prune/rules"
)

const reportVersion = 1

// A Report tells what a run did. Its JSON form is what --report writes.
type Report struct {
	FormatVersion int `json:"format_version"`

	Source      string   `json:"source"`            // a URL is shown without credentials and query
	Version     string   `json:"version,omitempty"` // the ROCm version, if the tarball's name has it
	Wheels      []string `json:"wheels,omitempty"`  // their file names, if the source was wheels
	InputSHA256 string   `json:"input_sha256,omitempty"`
	InputBytes  int64    `json:"input_bytes"`  // read from the source
	ReusedBytes int64    `json:"reused_bytes"` // in files that were already on disk, and so not fetched
	Indexed     bool     `json:"indexed"`      // an index was used, so only part of the source was read

	// UpToDate is true if no file in Directory had to change. Sizes and digest then come from its receipt.
	UpToDate bool `json:"up_to_date"`

	// ChecksumVerified is true if all checksums of the input, or those of its
	// index, have passed. It is false if Seek has skipped part of the input, or
	// if nothing was read.
	ChecksumVerified bool `json:"checksum_verified"`

	Targets      []string `json:"targets"`       // the selected targets
	InputTargets []string `json:"input_targets"` // the targets for which the input has kernels
	Kpack        Kpack    `json:"kpack"`
	Profile      string   `json:"profile"`
	Only         []string `json:"only,omitempty"`

	Kept       Tally           `json:"kept"`
	Dropped    Tally           `json:"dropped"`
	Parts      []Part          `json:"parts"`
	Components []ComponentPart `json:"components"`

	PreviousVersion string `json:"previous_version,omitempty"` // what Directory had before the run

	// Changes is set by Install and Upgrade: how the new install differs from the old, in words.
	Changes []string `json:"changes,omitempty"`

	Cost *Cost `json:"cost,omitempty"` // nil unless the input listed all of its entries in advance

	// DownloadBytes is how much a run fetches, if that is known in advance. The
	// dry runs of Install and Upgrade always set it, unless the server gives no
	// size.
	DownloadBytes int64 `json:"download_bytes,omitempty"`

	// RoomBytes is the disk space that the entries need which the input listed in advance. Without a Cost, there are
	// more entries.
	RoomBytes int64 `json:"room_bytes,omitempty"`

	FreedBytes int64 `json:"freed_bytes,omitempty"` // by InPlace

	OutputBytes   int64  `json:"output_bytes"`
	OutputEntries int    `json:"output_entries,omitempty"` // the entries in a directory's receipt
	OutputSHA256  string `json:"output_sha256,omitempty"`  // set only for an archive

	Warnings []string `json:"warnings"`
}

// A Tally counts entries and their unpacked bytes, in its fields Entries and Bytes.
type Tally = tree.Tally

// A Cost is how many bytes a run will fetch, reuse and write, in its fields Fetch, Reuse and Write.
type Cost = pipeline.Cost

// A Part counts the entries of one target in one store.
type Part struct {
	Target  string `json:"target"` // empty for files that all targets share
	Store   string `json:"store"`  // empty for files outside every store
	Kept    Tally  `json:"kept"`
	Dropped Tally  `json:"dropped"`
}

// A ComponentPart counts the entries of one component.
type ComponentPart struct {
	Component string `json:"component"` // empty for files of no component
	Kept      Tally  `json:"kept"`
	Dropped   Tally  `json:"dropped"`
}

func newReport(job pipeline.Job, result pipeline.Result) Report {
	policy, read := job.Filter.Policy(), result.Read
	r := Report{
		FormatVersion: reportVersion, Kpack: policy.Kpack, Profile: policy.Profile, Only: policy.Only,
		Targets: policy.Selection.InstructionSets(), InputTargets: append([]string{}, result.InputTargets...),
		InputSHA256: read.SHA256, InputBytes: read.BytesRead, ReusedBytes: result.ReusedBytes,
		Cost: result.Cost, DownloadBytes: result.DownloadBytes, RoomBytes: result.RoomBytes,
		OutputBytes: result.Output.Size, OutputSHA256: result.Output.SHA256,
		Parts: []Part{}, Components: []ComponentPart{},
	}
	if result.Way == nil { // nothing was read
		return r
	}
	r.Source, r.Version, r.Indexed = result.Way.Name, result.Way.Version, result.Way.Index != nil
	r.Wheels = result.Way.Wheels
	r.ChecksumVerified = result.IsAllRead && !read.HasSkipped
	if policy.Selection.All && result.IsAllRead {
		r.Targets = r.InputTargets
	}
	r.addTotals(result.Totals)
	return r
}

func (r *Report) addTotals(totals *pipeline.Totals) {
	r.Kept, r.Dropped = totals.Kept, totals.Dropped
	for class, split := range totals.ByClass {
		r.Parts = append(r.Parts, Part{class.Target, class.Store, split.Kept, split.Dropped})
	}
	slices.SortFunc(r.Parts, func(a, b Part) int {
		return cmp.Or(rules.CompareTargets(a.Target, b.Target), cmp.Compare(a.Store, b.Store))
	})
	for _, component := range slices.Sorted(maps.Keys(totals.ByComponent)) {
		split := totals.ByComponent[component]
		r.Components = append(r.Components, ComponentPart{component, split.Kept, split.Dropped})
	}
}

func newUpdateReport(job pipeline.Job, result update.Result) Report {
	r := newReport(job, result.Result)
	r.Source, r.Version, r.PreviousVersion = result.Source, result.Version, result.PreviousVersion
	r.Changes, r.UpToDate = result.Changes, result.IsUpToDate
	if result.Receipt != nil {
		r.OutputEntries = len(result.Receipt.Files)
	}
	if r.UpToDate {
		r.InputSHA256, r.Kept = result.Receipt.SHA256, result.Receipt.Size()
		r.OutputBytes, r.Wheels = r.Kept.Bytes, result.Receipt.Wheels
	}
	return r
}
