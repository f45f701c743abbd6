package prune

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/rules"
)

const reportVersion = 1

// A Report tells what a run did. Its JSON form is what --report writes.
type Report struct {
	FormatVersion int `json:"format_version"`

	Source      string `json:"source"`            // a URL has no credentials and no query
	Version     string `json:"version,omitempty"` // of ROCm, if the tarball's name tells it
	InputSHA256 string `json:"input_sha256,omitempty"`
	InputBytes  int64  `json:"input_bytes"`  // that were read
	ReusedBytes int64  `json:"reused_bytes"` // of files that were at hand, and so not fetched
	Indexed     bool   `json:"indexed"`      // an index spared reading all
	UpToDate    bool   `json:"up_to_date"`   // Directory was right already; then only its receipt tells sizes and digest

	// ChecksumVerified is false if Seek has left out some of the input, or nothing was
	// read. Otherwise all checksums that the input has have passed, or those of its index.
	ChecksumVerified bool `json:"checksum_verified"`

	Targets      []string `json:"targets"`       // those that were selected
	InputTargets []string `json:"input_targets"` // those for which the input has kernels
	Kpack        Kpack    `json:"kpack"`
	Profile      string   `json:"profile"`
	Only         []string `json:"only,omitempty"`

	Kept       Tally           `json:"kept"`
	Dropped    Tally           `json:"dropped"`
	Parts      []Part          `json:"parts"`
	Components []ComponentPart `json:"components"`

	Changes []string `json:"changes,omitempty"` // from Upgrade: how the install differs from the one before, in words

	Cost *Cost `json:"cost,omitempty"` // nil unless an index has told it beforehand

	OutputBytes   int64  `json:"output_bytes"`
	OutputEntries int    `json:"output_entries,omitempty"` // of a directory, as its receipt counts them
	OutputSHA256  string `json:"output_sha256,omitempty"`  // of an archive

	Warnings []string `json:"warnings"`
}

// A Tally counts entries and their unpacked bytes.
type Tally struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

func (t *Tally) add(size int64) { t.Entries, t.Bytes = t.Entries+1, t.Bytes+size }

// A Part is what one target has in one store.
type Part struct {
	Target  string `json:"target"` // empty for what all targets share
	Store   string `json:"store"`  // empty for what lies in none
	Kept    Tally  `json:"kept"`
	Dropped Tally  `json:"dropped"`
}

// A ComponentPart is what one component has.
type ComponentPart struct {
	Component string `json:"component"` // empty for what none claims
	Kept      Tally  `json:"kept"`
	Dropped   Tally  `json:"dropped"`
}

// A split is what was kept and dropped of something.
type split struct{ kept, dropped Tally }

func (s split) with(d plan.Decision) split {
	if d.Keep {
		s.kept.add(d.Size)
	} else {
		s.dropped.add(d.Size)
	}
	return s
}

// totals adds up decisions.
type totals struct {
	all         split
	byClass     map[rules.Class]split
	byComponent map[string]split
}

func newTotals() totals {
	return totals{byClass: map[rules.Class]split{}, byComponent: map[string]split{}}
}

func (t *totals) add(d plan.Decision) {
	t.all = t.all.with(d)
	t.byClass[d.Class] = t.byClass[d.Class].with(d)
	t.byComponent[d.Component] = t.byComponent[d.Component].with(d)
}

func (t *totals) fill(r *Report) {
	r.Kept, r.Dropped = t.all.kept, t.all.dropped
	for class, s := range t.byClass {
		r.Parts = append(r.Parts, Part{class.Target, class.Store, s.kept, s.dropped})
	}
	slices.SortFunc(r.Parts, func(a, b Part) int {
		return cmp.Or(rules.CompareTargets(a.Target, b.Target), cmp.Compare(a.Store, b.Store))
	})
	for _, component := range slices.Sorted(maps.Keys(t.byComponent)) {
		r.Components = append(r.Components, ComponentPart{component, t.byComponent[component].kept, t.byComponent[component].dropped})
	}
}
