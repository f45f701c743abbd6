// Package check verifies that a ROCm tree or a bundle is complete, without a GPU.
//
// Start at [Open], which reads a directory, and at [Run], which lists the checks. Package loader
// says why a binary would not start; this package also checks kernels, packs and receipts. Each
// flaw becomes either a fault, which fails the check, or a warning, as when AMD's tarball has the
// same flaw. blame.go makes that decision.
package check

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Options says what to ask of a tree.
type Options struct {
	Rules     *rules.Rules
	Selection *rules.Selection // nil means the targets that the tree has
	System    []string         // more libraries that the system provides
	MaxGlibc  Version          // nil means any

	NewBundle *NewBundle // nil unless the tree is a bundle that is about to be written

	// The next two are for a caller that judges those matters itself, for one program and one machine.
	SkipsLoading bool // do not check whether the binaries can be started and loaded
	SkipsGPUCode bool // do not compare the binaries' own GPU code and their packs with the targets
}

// A NewBundle holds the options of a bundle that change what its check accepts.
type NewBundle struct {
	Kpack         rules.Kpack
	KeepsRunPaths bool // the user has forbidden changes to run paths, so any flaw in one is a fault
}

type checker struct {
	*Subject
	Options
	loader *loader.Loader
	names  []string
	byName map[string][]string // all paths, by base name in lower case
	result Result

	unknownFaults []int             // the indexes of the faults about result.unknown
	processes     []*loader.Process // a process for each program, and for each library that no program loads

	componentLibraries map[string]bool // see loader.ComponentLibraries

	reported  map[Finding]bool
	explained map[string]bool // absent paths and names that a finding is about
	lost      map[string]loss // the files that the user's options removed, by base name
}

// Run checks a tree.
func Run(ctx context.Context, s *Subject, opts Options) (*Result, error) {
	c := &checker{
		Subject: s, Options: opts, loader: loader.New(s.Tree, loader.Environment{Root: s.Root}), names: s.Tree.Names(),
		reported: map[Finding]bool{}, explained: map[string]bool{}, lost: map[string]loss{},
	}
	c.System = slices.Concat(c.System, s.Past.Options.System)
	c.byName = tree.ByBaseName(c.names)
	c.result = Result{
		Version: s.Version(), Targets: []string{}, System: []string{}, WithoutPacks: []string{},
		Faults: []Finding{}, Warnings: []Finding{}, Binaries: []Binary{}, gpusOf: map[Finding][]string{},
	}
	c.recordLosses()
	if err := c.checkReceipt(ctx); err != nil {
		return nil, err
	}
	c.loadAll(ctx)
	if !c.SkipsLoading {
		c.checkLoading()
		c.checkRunPaths()
		c.checkLinks()
		c.checkOpenedLibraries()
		c.checkCompilerDLL()
	}
	c.findFloors()
	c.checkTargets()
	c.checkPathLengths()
	if len(c.result.Binaries)+len(c.result.Targets)+c.result.ReceiptFiles == 0 {
		c.fault(Finding{"", "there is no program, library or kernel in it", "check the path"})
	}
	return &c.result, context.Cause(ctx)
}

func (c *checker) fault(f Finding) { c.add(&c.result.Faults, f) }
func (c *checker) warn(f Finding)  { c.add(&c.result.Warnings, f) }

func (c *checker) add(list *[]Finding, f Finding) {
	if !c.reported[f] {
		c.reported[f], *list = true, append(*list, f)
	}
}

// about runs a check whose faults matter only to some GPUs.
func (c *checker) about(gpus []string, check func()) {
	before := len(c.result.Faults)
	check()
	for _, f := range c.result.Faults[before:] {
		c.result.gpusOf[f] = gpus
	}
}

// gpusOfPath returns the GPUs that a path of the tree is for, or nil if all GPUs need it.
func (c *checker) gpusOfPath(name string) []string {
	if target := c.Rules.Classify(strings.TrimPrefix(name, c.Prefix)).Target; target != "" {
		return runsOn(c.Rules, target)
	}
	return nil
}

func (c *checker) checkLinks() {
	for _, name := range c.names {
		link := c.Tree.At(name)
		if link.Link == "" {
			continue
		}
		dest, node := c.Tree.Resolve(name)
		if node != nil {
			continue
		}
		if _, err := os.Stat(link.Disk); err == nil && dest == "" && !c.IsBundle {
			c.warn(Finding{Path: name, Problem: "links out of the tree, to " + link.Link})
			continue
		}
		f := Finding{Path: name, Problem: "is a dangling link to " + cmp.Or(dest, link.Link)}
		c.about(c.gpusOfPath(name), func() { c.missing(f, c.excuseFor(name), dest) })
	}
}
