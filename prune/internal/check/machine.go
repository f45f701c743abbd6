package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/rules"
)

// This file has the parts of a check that also serve a question about this machine.

func newPartialChecker(s *Subject, rs *rules.Rules, l *loader.Loader, binaries []Binary) *checker {
	return &checker{
		Subject: s, Options: Options{Rules: rs}, loader: l, result: Result{Binaries: binaries},
		told: map[Finding]bool{}, explained: map[string]bool{},
	}
}

// HasKernels reports whether a tree, which gave that result, serves a target. One whose
// libraries load no kernels serves all.
func HasKernels(s *Subject, rs *rules.Rules, r *Result, target string) bool {
	if i := slices.IndexFunc(r.Targets, func(set string) bool { return rules.BaseTarget(set) == target }); i >= 0 {
		target = r.Targets[i] // the driver does not tell whether a GPU is a strict one
	}
	stores := newPartialChecker(s, rs, loader.New(s.Tree), r.Binaries).findTensileStores()
	for _, store := range stores {
		if rs.Stores[store.name].Required && slices.ContainsFunc(store.gaps(s.Tree, store.dir, target), func(g gap) bool { return g.IsIndex }) {
			return false
		}
	}
	return len(r.Targets) == 0 || slices.Contains(r.Targets, target)
}

// A Program is what a process of this machine would hold.
type Program struct{ c *checker }

// NewProgram returns a Program of the binaries that the processes load.
func NewProgram(host *loader.Host, rs *rules.Rules, needs map[string][]loader.Need) Program {
	var binaries []Binary
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		binaries = append(binaries, Binary{Path: name, Needs: needs[name]})
	}
	return Program{newPartialChecker(&Subject{Tree: host.Tree}, rs, host.Loader, binaries)}
}

// Mismatches returns where a binary was built against another release of a library
// than the one that it gets. Its findings have absolute paths.
func (p Program) Mismatches() []Finding {
	p.c.checkSymbols()
	findings := slices.Clone(p.c.result.Faults)
	for i, f := range findings {
		for _, need := range p.c.result.needsOf(f.Path) {
			if need.Path != "" {
				findings[i].Problem = strings.Replace(findings[i].Problem, " "+need.Path+" ", " "+loader.OnDisk(need.Path)+" ", 1)
			}
		}
		findings[i].Path = loader.OnDisk(f.Path)
	}
	return findings
}

// Code is what one binary's own GPU code is good for.
type Code struct {
	Path    string
	Targets []string // that it was compiled for

	// Of the GPUs that were asked about, those that no source file has code for, and that only some have.
	Lacks, Partly []string
}

// GPUCode returns the code of the binaries that are not AMD's, and those whose code cannot be read.
func (p Program) GPUCode(targets []string) (code []Code, unread []string) {
	p.c.result.Faults, p.c.result.Warnings = nil, nil
	for _, binary := range p.c.readGPUCode() {
		c := Code{Path: loader.OnDisk(binary.path), Targets: binary.targets}
		for _, target := range targets {
			count := p.c.coverage(binary, target)
			if count == 0 {
				c.Lacks = append(c.Lacks, target)
			} else if count < len(binary.code) {
				c.Partly = append(c.Partly, target)
			}
		}
		code = append(code, c)
	}
	for _, f := range slices.Concat(p.c.result.Faults, p.c.result.Warnings) {
		unread = append(unread, loader.OnDisk(f.Path))
	}
	return code, unread
}
