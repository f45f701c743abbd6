package check

import (
	"cmp"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
)

// A Result is what a check found.
type Result struct {
	Faults       []Finding
	Warnings     []Finding
	Targets      []string
	System       []string // libraries that the user's system must provide
	Binaries     []Binary
	WithoutPacks []string // libraries that lack one
	ReceiptFiles int
}

// A Finding is something wrong with a path.
type Finding struct {
	Path    string
	Problem string
	Remedy  string
}

func (f Finding) String() string { return strings.TrimPrefix(f.Path+" "+f.Problem, " ") }

// A Binary is a program or a library, with where the loader finds its libraries.
type Binary struct {
	Path  string
	Needs []loader.Need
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
