package losses

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Dropped lists the files that the user's options have dropped from an install.
// The receipt stores the lists, so that a later check blames those options
// rather than AMD's tarball.
type Dropped struct {
	ByPattern []install.Name    // dropped by --drop, or symlinks to dropped files
	LeftOut   []install.LeftOut // dropped by --profile or --only
}

// Add records a dropped entry, if one of the user's options dropped it.
func (t *Dropped) Add(d plan.Decision, profile string) {
	var by install.LeftOut
	switch {
	case d.Reason == rules.ReasonComponent:
		by.Component = d.Component
	case d.Reason == rules.ReasonProfile:
		by.Profile = profile
	case d.Reason == rules.ReasonDrop, d.Override == plan.LostDestination:
		t.ByPattern = append(t.ByPattern, install.Name(d.Path))
		return
	default:
		return
	}
	if d.Store == "" && !loader.IsLibraryFile(d.Path) {
		return // check looks only for libraries and kernels, so skip the thousands of headers
	}
	i := slices.IndexFunc(t.LeftOut, func(l install.LeftOut) bool { return l.Component == by.Component && l.Profile == by.Profile })
	if i < 0 {
		i, t.LeftOut = len(t.LeftOut), append(t.LeftOut, by)
	}
	t.LeftOut[i].Paths = append(t.LeftOut[i].Paths, install.Name(d.Path))
}

// A ComponentProof checks that no library of a kept component needs a library that --only dropped,
// directly or through other libraries. For a program, or a library that no rule knows, it only warns.
type ComponentProof struct {
	Dropped  *Dropped
	OldFiles []install.File // files of an earlier install that are kept too
	Rules    *rules.Rules
	Only     []string
	Warn     func(string)
}

// libraries maps the lower-case file name of each dropped library to its
// component. A library is skipped if a kept file has the same name.
func (t *Dropped) libraries(staying []install.File) map[string]string {
	components := map[string]string{}
	for _, left := range t.LeftOut {
		for _, name := range left.Paths {
			if left.Component != "" { // a profile may have taken another file of the same name
				components[strings.ToLower(path.Base(string(name)))] = left.Component
			}
		}
	}
	for _, f := range staying {
		delete(components, strings.ToLower(path.Base(string(f.Path))))
	}
	return components
}

// Prove is an [install.Proof].
func (p ComponentProof) Prove(next *install.Receipt, locate func(string) string) error {
	gone := p.Dropped.libraries(slices.Concat(next.Files, p.OldFiles))
	binaries := readBinaries(next, locate)
	required := loader.ComponentLibraries(p.Rules, next.Root(p.Rules).Prefix(), binaries)
	var first string
	var toAdd []string
	for _, name := range slices.Sorted(maps.Keys(binaries)) {
		for _, needed := range binaries[name].Needed {
			component := gone[strings.ToLower(needed)]
			if component == "" || loader.IsSystem(p.Rules, needed, binaries[name].Windows) {
				continue
			}
			problem := fmt.Sprintf("%s needs %s, which is dropped with the component %s", name, needed, component)
			if !required[name] {
				p.Warn(problem + ", and so will not load")
			} else if !slices.Contains(toAdd, component) {
				first = cmp.Or(first, problem)
				toAdd = append(toAdd, component)
			}
		}
	}
	if first == "" {
		return nil
	}
	return fault.Unfit("%s", first).
		WithHint("use --only %s, or leave that library out with --drop", strings.Join(slices.Concat(p.Only, toAdd), ","))
}

// readBinaries returns the programs and libraries of a receipt, by path. It skips a damaged one, which
// check reports.
func readBinaries(r *install.Receipt, locate func(string) string) map[string]*object.Object {
	binaries := map[string]*object.Object{}
	for _, f := range r.Files {
		name := string(f.Path)
		if f.Type != install.Regular || !loader.IsLibraryFile(name) && f.Mode&0o100 == 0 && path.Ext(name) != ".exe" {
			continue
		}
		if binary, _ := object.Read(&tree.Node{Disk: locate(name), Size: f.Size}); binary != nil {
			binaries[name] = binary
		}
	}
	return binaries
}
