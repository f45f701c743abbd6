package check

import (
	"cmp"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// A Result is what a check found. Its JSON form is what --json prints.
type Result struct {
	FormatVersion int       `json:"format_version"`
	Faults        []Finding `json:"faults"`
	Warnings      []Finding `json:"warnings"`
	Targets       []string  `json:"targets"`
	System        []string  `json:"system"` // libraries that the user's system must provide
	Binaries      []Binary  `json:"binaries"`
	WithoutPacks  []string  `json:"without_packs"` // libraries that lack one
	ReceiptFiles  int       `json:"receipt_files"`
}

// A Finding is something wrong with a path.
type Finding struct {
	Path    string `json:"path"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy,omitempty"`
}

func (f Finding) String() string { return strings.TrimPrefix(f.Path+" "+f.Problem, " ") }

// A Binary is a program or a library, with where the loader finds its libraries.
type Binary struct {
	Path  string        `json:"path"`
	Needs []loader.Need `json:"needs"`
}

// Err returns nil if there is no fault, and otherwise an error that names the first.
func (r *Result) Err() error {
	if len(r.Faults) == 0 {
		return nil
	}
	more := ""
	if len(r.Faults) > 1 {
		more = " (" + text.Count(len(r.Faults), "fault") + " in all)"
	}
	return fault.Unfit("%s%s", r.Faults[0], more).WithHint("%s", cmp.Or(r.Faults[0].Remedy, "install or bundle it again"))
}
