package prune

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/release"
	"github.com/rocm-prune/rocm-prune/rules"
)

// What a run would take from the install that it replaces.

// leavesOldFiles reports whether the run only adds to what its directory holds.
func (j *job) leavesOldFiles() bool { return j.opts.Merge && j.upgrade == nil }

// announce says what an install of the given version will replace.
func announce(j *job, old *install.Receipt, version string) {
	if j.leavesOldFiles() {
		return
	}
	if !j.opts.DryRun {
		flags := fmt.Sprintf("--kpack %s --profile %s", old.Options.Kpack, old.Options.Profile)
		if old.Options.Only != nil {
			flags = "--only " + strings.Join(old.Options.Only, ",") + " " + flags
		}
		j.note(fmt.Sprintf("until now, this install was of %s for %s, made with %s", cmp.Or(old.Version, old.Source), strings.Join(old.Options.Targets, ", "), flags))
	}
	if j.upgrade != nil && release.IsOlder(version, old.Version) {
		j.warn(fmt.Sprintf("%s will go back from %s to the older %s", j.opts.Directory, old.Version, version))
	}
	warnOfLosses(j, old)
}

// warnOfLosses names what the earlier install has, and this run's options leave out.
func warnOfLosses(j *job, old *install.Receipt) {
	var targets, components []string
	lost := map[rules.Reason]int{}
	for name := range installedFiles(j.rules, old) {
		verdict := j.filter.Judge(name)
		lost[verdict.Reason]++
		if verdict.Reason == rules.ReasonTarget {
			targets = append(targets, verdict.Target)
		} else if verdict.Reason == rules.ReasonComponent && !slices.Contains(components, verdict.Component) {
			components = append(components, verdict.Component)
		}
	}
	dir, policy := j.opts.Directory, j.filter.Policy()
	if len(targets) > 0 {
		j.warn(fmt.Sprintf("%s will lose the files of %s; to keep them, name them with -t", dir, strings.Join(rules.SortTargets(targets), ", ")))
	}
	if len(components) > 0 {
		slices.Sort(components)
		j.warn(fmt.Sprintf("%s will lose the components %s; to keep them, name them with --only", dir, strings.Join(components, ", ")))
	}
	if lost[rules.ReasonKpack] > 0 {
		j.warn(fmt.Sprintf("%s will lose %s, since this run has --kpack %s; the install was made with --kpack %s",
			dir, text.Count(lost[rules.ReasonKpack], ".kpack file"), policy.Kpack, old.Options.Kpack))
	}
	if lost[rules.ReasonProfile] > 0 {
		j.warn(fmt.Sprintf("%s will lose %s, since this run has --profile %s", dir, text.Count(lost[rules.ReasonProfile], "file"), policy.Profile))
	}
}

// checkReplacement keeps something that is not ROCm from taking the place of an install.
// With named targets, their absence has been found already.
func (c *copier) checkReplacement() error {
	old := c.ends.old
	if old == nil || len(old.Files) == 0 || c.leavesOldFiles() || len(c.report.InputTargets) > 0 {
		return nil
	}
	hadKernels := len(installedTargets(c.rules, old)) > 0
	if !hadKernels && c.totals.all.kept.Entries > 0 && (c.planner.HasRoot() || !rootOf(c.rules, old).IsFound()) {
		return nil
	}
	return fault.Unfit("the input does not look like the ROCm in %s, which it would replace: it has no rocBLAS kernels", c.opts.Directory).
		WithHint("check SOURCE; if it is right, remove the directory first")
}

// installedTargets returns those for which an install has kernels.
func installedTargets(rs *rules.Rules, receipt *install.Receipt) (targets []string) {
	for name := range installedFiles(rs, receipt) {
		if class := rs.Classify(name); class.Target != "" && rs.Stores[class.Store].Required && !slices.Contains(targets, class.Target) {
			targets = append(targets, class.Target)
		}
	}
	return targets
}

// installedFiles yields the files and links of an install, by their paths from ROCm's root.
func installedFiles(rs *rules.Rules, receipt *install.Receipt) iter.Seq2[string, install.File] {
	return func(yield func(string, install.File) bool) {
		root := rootOf(rs, receipt)
		for _, f := range receipt.Files {
			if f.Type != install.Directory && !yield(root.Relative(string(f.Path)), f) {
				return
			}
		}
	}
}

func rootOf(rs *rules.Rules, receipt *install.Receipt) *rules.Root {
	root := rs.NewRoot()
	for _, f := range receipt.Files {
		root.See(string(f.Path))
	}
	return root
}
