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
	InputBytes  int64  `json:"input_bytes"` // that were read
	Indexed     bool   `json:"indexed"`     // an index spared reading all
	UpToDate    bool   `json:"up_to_date"`  // Directory was right already; then only its receipt tells sizes and digest

	Targets      []string `json:"targets"`       // those that were selected
	InputTargets []string `json:"input_targets"` // those for which the input has kernels
	Kpack        Kpack    `json:"kpack"`
	Profile      string   `json:"profile"`

	Kept    Tally  `json:"kept"`
	Dropped Tally  `json:"dropped"`
	Parts   []Part `json:"parts"`

	OutputBytes  int64  `json:"output_bytes"`
	OutputSHA256 string `json:"output_sha256,omitempty"` // of an archive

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

// parts adds up decisions.
type parts map[rules.Class]*Part

func (ps parts) add(r *Report, d plan.Decision) {
	p := ps[d.Class]
	if p == nil {
		p = &Part{Target: d.Target, Store: d.Store}
		ps[d.Class] = p
	}
	if d.Keep {
		p.Kept.add(d.Size)
		r.Kept.add(d.Size)
	} else {
		p.Dropped.add(d.Size)
		r.Dropped.add(d.Size)
	}
}

func (ps parts) sorted() []Part {
	sorted := make([]Part, 0, len(ps))
	for p := range maps.Values(ps) {
		sorted = append(sorted, *p)
	}
	slices.SortFunc(sorted, func(a, b Part) int {
		return cmp.Or(rules.CompareTargets(a.Target, b.Target), cmp.Compare(a.Store, b.Store))
	})
	return sorted
}
