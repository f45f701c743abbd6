package prune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/rules"
)

// earlier returns the receipt of the install that the run would change, or nil.
func (e *ends) earlier() *install.Receipt {
	if e.output == nil || e.output.Install == nil {
		return nil
	}
	return e.output.Install.Old()
}

// isUpToDate reports whether the directory holds this very release already. A
// path or a URL may name other bytes tomorrow, and so never counts.
func (j *job) isUpToDate(ctx context.Context, ends *ends, report *Report) bool {
	if ends.earlier() == nil || ends.input.release == nil {
		return false
	}
	want := j.origin(report)
	want.SHA256, want.Options.Merge = j.sha256, j.opts.Merge
	current := ends.output.Install.Current(ctx, want)
	if current == nil {
		return false
	}
	installed := tally(current.Files)
	if j.opts.MaxSize > 0 && installed.Bytes > j.opts.MaxSize {
		return false
	}
	report.UpToDate, report.InputSHA256, report.Kept, report.OutputBytes = true, current.SHA256, installed, installed.Bytes
	j.note(fmt.Sprintf("%s is up to date", j.opts.Directory))
	if j.opts.Index != "" {
		j.note("nothing was downloaded, so no index was used or written")
	}
	return true
}

// announce says what an install will replace.
func (j *job) announce(old *install.Receipt) {
	if old == nil || j.opts.Merge {
		return
	}
	flags := fmt.Sprintf("--kpack %s --profile %s", old.Options.Kpack, old.Options.Profile)
	if old.Options.Only != nil {
		flags = "--only " + strings.Join(old.Options.Only, ",") + " " + flags
	}
	j.note(fmt.Sprintf("this replaces the install of %s for %s, made with %s", cmp.Or(old.Version, old.Source), strings.Join(old.Options.Targets, ", "), flags))
	j.warnOfLosses(old)
}

// warnOfLosses names what the earlier install has, and this run's options leave out.
func (j *job) warnOfLosses(old *install.Receipt) {
	var targets, components []string
	lost := map[rules.Reason]int{}
	j.walkInstall(old, func(name string) {
		verdict := j.filter.Judge(name)
		lost[verdict.Reason]++
		if verdict.Reason == rules.ReasonTarget {
			targets = append(targets, verdict.Target)
		} else if verdict.Reason == rules.ReasonComponent && !slices.Contains(components, verdict.Component) {
			components = append(components, verdict.Component)
		}
	})
	policy := j.filter.Policy()
	if len(targets) > 0 {
		j.warn(fmt.Sprintf("%s will lose the files of %s; to keep them, name them with -t", j.opts.Directory, strings.Join(rules.SortTargets(targets), ", ")))
	}
	if slices.Sort(components); len(components) > 0 {
		j.warn(fmt.Sprintf("%s will lose the components %s; to keep them, name them with --only", j.opts.Directory, strings.Join(components, ", ")))
	}
	if lost[rules.ReasonKpack] > 0 {
		j.warn(fmt.Sprintf("%s will lose %s, since this run has --kpack %s; the install was made with --kpack %s",
			j.opts.Directory, text.Count(lost[rules.ReasonKpack], ".kpack file"), policy.Kpack, old.Options.Kpack))
	}
	if lost[rules.ReasonProfile] > 0 {
		j.warn(fmt.Sprintf("%s will lose %s, since this run has --profile %s", j.opts.Directory, text.Count(lost[rules.ReasonProfile], "file"), policy.Profile))
	}
}

// walkInstall visits the files of an install, by their paths from ROCm's root.
func (j *job) walkInstall(receipt *install.Receipt, visit func(name string)) {
	root := j.rootOf(receipt)
	for _, f := range receipt.Files {
		if f.Type != install.Directory {
			visit(root.Relative(string(f.Path)))
		}
	}
}

// checkReplacement keeps something that is not ROCm from taking the place of an install.
// With named targets, their absence has been found already.
func (c *copier) checkReplacement(old *install.Receipt) error {
	if old == nil || len(old.Files) == 0 || c.opts.Merge || len(c.report.InputTargets) > 0 {
		return nil
	}
	hadKernels := false
	c.walkInstall(old, func(name string) {
		class := c.rules.Classify(name)
		hadKernels = hadKernels || class.Target != "" && c.rules.Stores[class.Store].Required
	})
	if !hadKernels && c.totals.all.kept.Entries > 0 && (c.planner.HasRoot() || !c.rootOf(old).IsFound()) {
		return nil
	}
	return fault.Unfit("the input does not look like the ROCm in %s, which it would replace: it has no rocBLAS kernels", c.opts.Directory).
		WithHint("check SOURCE; if it is right, remove the directory first")
}

func (j *job) rootOf(receipt *install.Receipt) *rules.Root {
	root := j.rules.NewRoot()
	for _, f := range receipt.Files {
		root.See(string(f.Path))
	}
	return root
}

// origin returns what a receipt says of the run.
func (j *job) origin(report *Report) install.Origin {
	policy := j.filter.Policy()
	return install.Origin{
		Source: report.Source, Version: report.Version, SHA256: report.InputSHA256,
		Options: install.Choices{
			Targets: j.targets(), Kpack: string(policy.Kpack), Profile: policy.Profile, Only: policy.Only, Keep: policy.Keep, Drop: policy.Drop,
			AllowMissing:    j.opts.AllowMissing,
			StripComponents: j.opts.StripComponents, Prefix: j.opts.Prefix, Rules: j.rules.Digest(),
		},
	}
}
