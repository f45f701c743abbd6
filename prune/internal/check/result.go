package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Result is what a check found.
type Result struct {
	Version      string // ROCm's version; empty if unknown
	Faults       []Finding
	Warnings     []Finding
	Targets      []string
	System       []string // libraries that the user's system must provide
	Binaries     []Binary
	WithoutPacks []string // libraries that lack a pack
	Notes        []string // facts that are no flaws
	ReceiptFiles int

	SplitLibraries []SplitLibrary

	Glibc, Glibcxx Floor
	OtherVersions  []string // the newest symbol version of each other kind, such as OPENSSL_, that the system must provide

	gpusOf  map[Finding][]string // the GPUs that a fault matters to; nil means all
	unknown []string             // libraries that are needed, and are neither in the tree nor known to be the system's
	stores  []tensileStore
}

// unknownRemedy returns one remedy for all of the unknown libraries.
func (r *Result) unknownRemedy() string {
	return "ship what is missing (bundle takes its files as more APPs); " +
		"or only if the user's system provides it, say so with --system " + text.ShellWord(strings.Join(r.unknown, ","))
}

// A Finding is something wrong with a path.
type Finding struct {
	Path    string `json:"path"` // empty if it concerns the whole tree
	Problem string `json:"problem"`
	Remedy  string `json:"remedy,omitempty"`
}

// String returns the path and its problem as a sentence.
func (f Finding) String() string { return strings.TrimPrefix(f.Path+" "+f.Problem, " ") }

// A Binary is a program or a library, with where the loader finds its libraries.
type Binary struct {
	Path  string        `json:"path"`
	Needs []loader.Need `json:"needs"`

	// GPUTargets is what its own GPU code is built for, as in gfx1151, gfx11-generic or amdgcnspirv.
	GPUTargets []string `json:"gpu_targets,omitempty"`
}

// Harms reports whether one of the Faults matters to a GPU.
func (r *Result) Harms(f Finding, gpu string) bool {
	gpus := r.gpusOf[f]
	return gpus == nil || slices.ContainsFunc(gpus, func(own string) bool { return rules.BaseTarget(own) == gpu })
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
	hint := cmp.Or(r.Faults[0].Remedy, "install or bundle it again")
	if r.unknown != nil && hint != r.unknownRemedy() {
		hint = r.unknownRemedy() + "; for the first fault, " + hint
	}
	return fault.Unfit("%s%s", r.Faults[0], more).WithHint("%s", hint)
}
