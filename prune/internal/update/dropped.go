package update

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// droppedFiles lists the files that the user's options have dropped from an install.
// The receipt stores the lists, so that a later check blames those options
// rather than AMD's tarball.
type droppedFiles struct {
	byPattern []receipt.Name    // dropped by --drop, or symlinks to dropped files
	leftOut   []receipt.LeftOut // dropped by --profile or --only
}

// add records a dropped entry, if one of the user's options dropped it.
func (t *droppedFiles) add(d plan.Decision, profile string) {
	var by receipt.LeftOut
	switch {
	case d.Keep:
		return
	case d.Reason == rules.ReasonComponent:
		by.Component = d.Component
	case d.Reason == rules.ReasonProfile:
		by.Profile = profile
	case d.Reason == rules.ReasonDrop, d.Override == plan.LostDestination:
		t.byPattern = append(t.byPattern, receipt.Name(d.Path))
		return
	default:
		return
	}
	if d.Store == "" && !loader.IsLibraryFile(d.Path) {
		return // check looks only for libraries and kernels, so skip the thousands of headers
	}
	i := slices.IndexFunc(t.leftOut, func(l receipt.LeftOut) bool {
		return l.Component == by.Component && l.Profile == by.Profile
	})
	if i < 0 {
		i, t.leftOut = len(t.leftOut), append(t.leftOut, by)
	}
	t.leftOut[i].Paths = append(t.leftOut[i].Paths, receipt.Name(d.Path))
}

// libraries maps the lower-case file name of each dropped library to its
// component. A library is skipped if a kept file has the same name.
func (t *droppedFiles) libraries(staying []receipt.File) map[string]string {
	components := map[string]string{}
	for _, left := range t.leftOut {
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

// proof returns the check that no library of a kept component needs a library that --only has dropped, directly
// or through other libraries. It returns nil without --only. staying is the files of an earlier install that are
// kept too.
func (t *droppedFiles) proof(job pipeline.Job, staying []receipt.File) stage.Proof {
	if job.Filter.Policy().Only == nil {
		return nil
	}
	return func(next *receipt.Receipt, locate func(string) string) error {
		gone := t.libraries(slices.Concat(next.Files, staying))
		return checkBinaries(job, next.Root(job.Rules).Prefix(), readBinaries(next, locate), gone)
	}
}

// CheckNeeds makes the proof of --only for a tree that is on disk in dir, and of which only kept is to stay.
func CheckNeeds(job pipeline.Job, dir string, kept, dropped []plan.Decision) error {
	var gone droppedFiles
	for _, d := range dropped {
		gone.add(d, job.Filter.Policy().Profile)
	}
	prove := gone.proof(job, nil)
	if prove == nil {
		return nil
	}
	locate := func(name string) string { return filepath.Join(dir, name) }
	staying := new(receipt.Receipt)
	for _, d := range kept {
		f := receipt.File{Path: receipt.Name(d.Name)}
		if info, err := os.Lstat(locate(d.Name)); err == nil && info.Mode().IsRegular() {
			f.Type, f.Mode, f.Size = receipt.Regular, info.Mode().Perm(), info.Size()
		}
		if f.Type == receipt.Regular && loader.IsLibraryFile(d.Name) {
			if err := checkReadable(locate(d.Name)); err != nil {
				return err
			}
		}
		staying.Files = append(staying.Files, f)
	}
	return prove(staying, locate)
}

func checkReadable(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return fault.Failed("cannot tell which libraries %s needs: %w", path, fault.Bare(err)).
			WithHint("make it readable, or leave out --only")
	}
	return f.Close()
}

// checkBinaries fails if a library of a kept component needs one that is gone. For a program, or a library that no
// rule knows, it only warns.
func checkBinaries(job pipeline.Job, root string, binaries map[string]*object.Object, gone map[string]string) error {
	required := loader.ComponentLibraries(job.Rules, root, binaries)
	var first string
	var toAdd []string
	for _, name := range slices.Sorted(maps.Keys(binaries)) {
		for _, needed := range binaries[name].Needed {
			component := gone[strings.ToLower(needed)]
			if component == "" || loader.IsSystem(job.Rules, needed, binaries[name].Windows) {
				continue
			}
			problem := fmt.Sprintf("%s needs %s, which is dropped with the component %s", name, needed, component)
			if !required[name] {
				job.Warn(problem + ", and so will not load")
			} else if !slices.Contains(toAdd, component) {
				first = cmp.Or(first, problem)
				toAdd = append(toAdd, component)
			}
		}
	}
	if first == "" {
		return nil
	}
	only := strings.Join(slices.Concat(job.Filter.Policy().Only, toAdd), ",")
	return fault.Unfit("%s", first).WithHint("use --only %s, or leave that library out with --drop", only)
}

// readBinaries returns the programs and libraries of a receipt, by path. It skips a damaged one, which
// check reports.
func readBinaries(r *receipt.Receipt, locate func(string) string) map[string]*object.Object {
	binaries := map[string]*object.Object{}
	for _, f := range r.Files {
		name := string(f.Path)
		if f.Type != receipt.Regular || !loader.IsLibraryFile(name) && f.Mode&0o100 == 0 && path.Ext(name) != ".exe" {
			continue
		}
		if binary, _ := object.Read(&tree.Node{Disk: locate(name), Size: f.Size}); binary != nil {
			binaries[name] = binary
		}
	}
	return binaries
}
