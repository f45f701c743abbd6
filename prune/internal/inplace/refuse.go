package inplace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/prune/internal/update"
	"github.com/rocm-prune/rocm-prune/rules"
)

// checkDirectory refuses a call that could delete by a guess, outside dir, or behind a receipt's back.
func checkDirectory(dir string, job pipeline.Job) error {
	selection := job.Filter.Policy().Selection
	if slices.ContainsFunc(selection.Requests, func(r rules.Request) bool { return r.Detected }) {
		return fault.Usage("--in-place cannot be undone, so it needs the targets by name").
			WithHint("this machine's are: -t %s", text.ShellWord(strings.Join(selection.Targets, ",")))
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err != nil {
		return fault.Usage("cannot open the directory %s: %w", dir, fault.Bare(err)).WithHint("check the path")
	}
	root := tree.RealRoot(resolved)
	if below, err := filepath.Rel(resolved, root); err != nil || !filepath.IsLocal(below) {
		return fault.Usage("the links of %s lead out of it, and --in-place follows none", dir).
			WithHint("give the directory that they lead to: %s", text.ShellWord(root))
	}

	if err := refuseInstall(dir, job); err != nil {
		return err
	}
	// With --prefix, ROCm lies below the directory that has the receipt.
	for above := filepath.Dir(resolved); above != filepath.Dir(above); above = filepath.Dir(above) {
		name, _ := filepath.Rel(above, resolved) // cannot fail for two absolute paths
		if r, _ := receipt.Load(above, receipt.Path); r.Find(filepath.ToSlash(name)) != nil {
			return refuseInstall(above, job)
		}
	}
	return nil
}

// refuseInstall fails if dir has a receipt, by which a later repair would bring the deleted files back.
func refuseInstall(dir string, job pipeline.Job) error {
	state, err := stage.Inspect(dir)
	if err != nil {
		return err
	}
	r, err := state.Latest()
	if errors.Is(err, stage.ErrNoReceipt) && state.Download == nil {
		return nil
	}
	flags := flagsOf(job)
	if r != nil && r.Source == receipt.BundleSource {
		return fault.Usage("%s is a bundle of rocm-prune, whose list would no longer be true", dir).
			WithHint("%s makes a smaller one", text.Command("rebundle", dir, flags[0], flags[1], "-C", "NEW"))
	}
	return fault.Usage("%s is an install of rocm-prune, which --in-place would damage", dir).
		WithHint("%s deletes the same files, and keeps its receipt true", text.Command("install", dir, flags...))
}

// flagsOf returns the flags that ask for the job's selection, beginning with -t and its value.
func flagsOf(job pipeline.Job) []string {
	policy := job.Filter.Policy()
	targets := policy.Selection.String()
	if requests := policy.Selection.Requests; len(requests) > 0 && !policy.Selection.All {
		var names []string
		for _, request := range requests {
			names = append(names, request.Name)
		}
		targets = strings.Join(names, ",")
	}
	flags := []string{"-t", text.ShellWord(targets)}
	if policy.Only != nil {
		flags = append(flags, "--only", text.ShellWord(strings.Join(policy.Only, ",")))
	}
	if policy.Kpack != rules.KpackKeep {
		flags = append(flags, "--kpack", string(policy.Kpack))
	}
	if policy.Profile != "sdk" {
		flags = append(flags, "--profile", text.ShellWord(policy.Profile))
	}
	for _, pattern := range policy.Keep {
		flags = append(flags, "--keep", text.ShellWord(pattern))
	}
	for _, pattern := range policy.Drop {
		flags = append(flags, "--drop", text.ShellWord(pattern))
	}
	return flags
}

// checkDeletions refuses deletions that would harm other software, break what is kept, or fail halfway.
func checkDeletions(dir string, job pipeline.Job, kept, dropped []plan.Decision) error {
	root := job.Rules.NewRoot()
	for _, d := range slices.Concat(kept, dropped) {
		if d.Kind == archive.Directory && exists(dir, d.Name, receipt.OwnDir) {
			if err := refuseInstall(filepath.Join(dir, d.Name), job); err != nil {
				return err
			}
		}
		root.See(d.Name)
	}
	if err := checkOnlyROCm(dir, root, job.Rules, dropped); err != nil {
		return err
	}
	if err := update.CheckNeeds(job, dir, kept, dropped); err != nil {
		return err
	}
	return checkWritable(dir, dropped)
}

// checkOnlyROCm refuses to delete files that may belong to other software. A profile's patterns, such as those
// for headers, would match theirs too.
func checkOnlyROCm(dir string, root *rules.Root, rs *rules.Rules, dropped []plan.Decision) error {
	top := filepath.Join(dir, root.Prefix())
	mayHoldOthers := !isROCmAlone(top, rs)
	for _, d := range dropped {
		isGPUCode := d.Reason == rules.ReasonTarget || d.Reason == rules.ReasonKpack || d.Store != ""
		switch {
		case d.Reason == rules.ReasonDrop, d.Override != plan.NoOverride:
		case !strings.HasPrefix(d.Name, root.Outer()):
			return fault.Usage("%s holds more than one tree, and this would delete %s", dir, d.Name).
				WithHint("give the directory of one ROCm, which has its lib and bin")
		case !isGPUCode && mayHoldOthers:
			return fault.Usage("%s may hold more than ROCm, and this would delete %s", dir, d.Name).
				WithHint("give ROCm's own directory, or leave out --only and --profile, so that only GPU code goes")
		}
	}
	return nil
}

// isROCmAlone reports whether top is the root of a ROCm, and no prefix that other software shares.
func isROCmAlone(top string, rs *rules.Rules) bool {
	has := func(name string) bool { return exists(top, name) }
	ofROCm := []string{".info/version", ".kpack", "share/therock"}
	for _, store := range rs.Stores {
		if store.Required {
			ofROCm = append(ofROCm, store.Dirs...)
		}
	}
	absolute, _ := filepath.Abs(top) // on failure it is not /usr/local either
	ofOthers := []string{"conda-meta", "pyvenv.cfg", "bin/sh", "bin/env"}
	isShared := absolute == "/usr/local" || slices.ContainsFunc(ofOthers, has)
	return slices.ContainsFunc(ofROCm, has) && !isShared
}

func checkWritable(dir string, dropped []plan.Decision) error {
	checked := map[string]bool{}
	for _, d := range dropped {
		parent := filepath.Join(dir, tree.Dir(d.Name))
		if !checked[parent] && !osfile.MayWrite(parent) {
			return fault.Failed("cannot delete from %s: it is not writable; nothing has been deleted", parent).
				WithHint("run as its owner, as with sudo, or make it writable")
		}
		checked[parent] = true
	}
	return nil
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}
