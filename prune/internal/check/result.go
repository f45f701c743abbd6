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
	Version      string // ROCm's version; empty if unknown
	Faults       []Finding
	Warnings     []Finding
	Targets      []string
	System       []string // libraries that the user's system must provide
	Binaries     []Binary
	WithoutPacks []string // libraries that lack a pack
	ReceiptFiles int

	Glibc, Glibcxx Floor
	OtherVersions  []string // the newest symbol version of each other kind, such as OPENSSL_, that the system must provide

	// HasUnreachable is true if a needed library is in the tree, but a binary's run path does not
	// lead to it.
	HasUnreachable bool

	unknown []string // libraries that are needed, and are neither in the tree nor known to be the system's
	stores  []tensileStore
}

// unknownRemedy returns one remedy for all of the unknown libraries.
func (r *Result) unknownRemedy() string {
	return "add what is missing, to a bundle as APP; or only if the user's system provides it, say so with --system " + text.ShellWord(strings.Join(r.unknown, ","))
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
	Path    string
	Needs   []loader.Need
	Targets []string // the targets of the binary's own GPU code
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
