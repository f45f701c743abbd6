package inplace

import (
	"fmt"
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
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/prune/internal/update"
	"github.com/rocm-prune/rocm-prune/rules"
)

// checkDeletions refuses deletions that would harm other software, break what is kept, or fail halfway.
func checkDeletions(dir string, job pipeline.Job, kept, dropped []plan.Decision) error {
	all := slices.Concat(kept, dropped)
	for _, d := range all {
		if d.Kind == archive.Directory && exists(dir, d.Name, receipt.OwnDir) {
			if err := refuseInstall(filepath.Join(dir, d.Name), job); err != nil {
				return err
			}
		}
	}
	prefix, err := findROCm(dir, job.Rules, all)
	if err != nil {
		return err
	}
	if err := checkOnlyROCm(dir, prefix, job.Rules, dropped); err != nil {
		return err
	}
	if err := checkAbsoluteLinks(dir, job, kept, dropped); err != nil {
		return err
	}
	if err := update.CheckNeeds(job, dir, kept, dropped); err != nil {
		return err
	}
	return checkWritable(dir, dropped)
}

// findROCm returns what comes before ROCm's root in the names of the entries. It refuses several ROCms, since the
// kernels of one would hide that another lacks the targets, and is about to lose all of its own.
func findROCm(dir string, rs *rules.Rules, entries []plan.Decision) (prefix string, err error) {
	root := rs.NewRoot()
	var withKernels []string
	for _, d := range entries {
		root.See(d.Name)
		if d.Target != "" && rs.Stores[d.Store].Required {
			withKernels = append(withKernels, strings.TrimSuffix(d.Name, d.Path))
		}
	}
	switch withKernels = text.SortedSet(withKernels); len(withKernels) {
	case 0:
		return root.Prefix(), nil
	case 1:
		return withKernels[0], nil
	}
	return "", fault.Usage("%s holds more than one ROCm: %s", dir, text.List(withKernels, 5)).
		WithHint("slim one at a time, such as %s", text.ShellWord(filepath.Join(dir, withKernels[0])))
}

// checkOnlyROCm refuses to delete files that may belong to other software. A profile's patterns, such as those
// for headers, would match theirs too.
func checkOnlyROCm(dir, prefix string, rs *rules.Rules, dropped []plan.Decision) error {
	top := filepath.Join(dir, prefix)
	mayHoldOthers := !isROCmAlone(top, rs)
	for _, d := range dropped {
		isGPUCode := d.Reason == rules.ReasonTarget || d.Reason == rules.ReasonKpack || d.Store != ""
		switch {
		case d.Override != plan.NoOverride, d.Kind == archive.Symlink && isAlias(dir, prefix, d):
		case !strings.HasPrefix(d.Name, prefix):
			return fault.Usage("%s holds more than ROCm, and this would delete %s", dir, d.Name).
				WithHint("give ROCm's own directory: %s", text.ShellWord(top))
		case mayHoldOthers && !isGPUCode && d.Reason != rules.ReasonDrop:
			return fault.Usage("%s may hold more than ROCm, and this would delete %s", dir, d.Name).
				WithHint("give ROCm's own directory, or leave out --only and --profile, so that only GPU code goes")
		}
	}
	return nil
}

// isAlias reports whether a symlink is another name for the same path in ROCm's root, as /opt/rocm/llvm is for
// /opt/rocm/core-10.2/llvm. The latter may be gone, if an earlier run was stopped.
func isAlias(dir, prefix string, d plan.Decision) bool {
	alias, _ := os.Stat(filepath.Join(dir, d.Name))
	own, _ := os.Stat(filepath.Join(dir, prefix, d.Path))
	return alias == nil || os.SameFile(alias, own)
}

// isROCmAlone reports whether top is the root of a ROCm, and none of the usual prefixes that other software shares.
func isROCmAlone(top string, rs *rules.Rules) bool {
	has := func(name string) bool { return exists(top, name) }
	ofROCm := []string{".info/version", ".kpack", "share/therock"}
	for _, store := range rs.Stores {
		if store.Required {
			ofROCm = append(ofROCm, store.Dirs...)
		}
	}
	ofOthers := []string{"conda-meta", "pyvenv.cfg", "bin/sh", "bin/env", ".profile", ".bashrc", ".zshrc", ".config"}
	// By name, since under sudo, or in an image's file system, these are not where the environment has them.
	resolved, _ := resolve(top) // "" if it has vanished
	isShared := slices.Contains([]string{"usr", "local", ".local"}, filepath.Base(resolved))
	return slices.ContainsFunc(ofROCm, has) && !slices.ContainsFunc(ofOthers, has) && !isShared
}

// checkAbsoluteLinks finds the kept symlinks that reach a dropped file by an absolute path, which the planner does
// not follow. People make such links so that one GPU's kernels pass for another's.
func checkAbsoluteLinks(dir string, job pipeline.Job, kept, dropped []plan.Decision) error {
	top, err := resolve(dir)
	if err != nil {
		return err
	}
	doomed := map[string]plan.Decision{}
	for _, d := range dropped {
		if d.Kind != archive.Directory {
			doomed[filepath.Join(top, d.Name)] = d
		}
	}
	for _, link := range kept {
		if link.Kind != archive.Symlink {
			continue
		}
		destination, _ := filepath.EvalSymlinks(filepath.Join(top, link.Name)) // "" if it dangles already
		d, isDoomed := doomed[destination]
		switch {
		case !isDoomed:
		case link.Target != "" || link.Reason == rules.ReasonKeep:
			return fault.Unfit("the symlink %s is kept, but leads to %s, which is dropped", link.Path, d.Path).
				WithHint("add --keep %s, or --drop %s", text.GlobWord(d.Path), text.GlobWord(link.Path))
		default:
			job.Warn(fmt.Sprintf("the symlink %s stays, but leads to %s, which is dropped", link.Path, d.Path))
		}
	}
	return nil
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
