package inplace

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// checkDirectory refuses a call that could delete by a guess, outside dir, or behind a receipt's back.
func checkDirectory(dir string, job pipeline.Job) error {
	selection := job.Filter.Policy().Selection
	if slices.ContainsFunc(selection.Requests, func(r rules.Request) bool { return r.Detected }) {
		return fault.Usage("--in-place cannot be undone, so it needs the targets by name").
			WithHint("this machine's are: -t %s", text.ShellWord(strings.Join(selection.Targets, ",")))
	}
	resolved, err := resolve(dir)
	if err != nil {
		return err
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
	for above := resolved; above != filepath.Dir(above); {
		above = filepath.Dir(above)
		name, _ := filepath.Rel(above, resolved) // cannot fail for two absolute paths
		state, err := stage.Inspect(above)
		if err == nil && state.Installed().Find(filepath.ToSlash(name)) != nil {
			return refuseInstall(above, job)
		}
	}
	return nil
}

// resolve returns the absolute path of a directory, without symlinks.
func resolve(dir string) (string, error) {
	resolved, err := osfile.Absolute(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return "", fault.Usage("cannot open the directory %s: %w", dir, fault.Bare(err)).WithHint("check the path")
	}
	return resolved, nil
}

// refuseInstall fails if dir has a receipt, by which a later repair would bring the deleted files back.
func refuseInstall(dir string, job pipeline.Job) error {
	state, err := stage.Inspect(dir)
	if err != nil {
		return err
	}
	r, err := state.Latest()
	flags := flagsOf(job)
	switch {
	case errors.Is(err, stage.ErrNoReceipt): // a stopped download is no part of the tree
		return nil
	case err != nil:
		return err
	case r.Source == receipt.BundleSource:
		return fault.Usage("%s is a bundle of rocm-prune, whose list would no longer be true", dir).
			WithHint("%s makes one for fewer GPUs", text.Command("rebundle", dir, flags[0], flags[1], "-C", "NEW"))
	}
	return fault.Usage("%s is an install of rocm-prune, which --in-place would damage", dir).
		WithHint("%s makes it an install of just that, and keeps its receipt true",
			text.Command("install", dir, flags...))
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
	if job.Reading.AllowMissing {
		flags = append(flags, "--allow-missing")
	}
	if job.Reading.Query.AllowUnknown {
		flags = append(flags, "--allow-unknown")
	}
	for _, pattern := range policy.Keep {
		flags = append(flags, "--keep", text.ShellWord(pattern))
	}
	for _, pattern := range policy.Drop {
		flags = append(flags, "--drop", text.ShellWord(pattern))
	}
	return flags
}
