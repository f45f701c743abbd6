package prune

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/install"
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
	var installed Tally
	for _, f := range current.Files {
		installed.add(f.Size)
	}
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

// announce says what an install will replace, since options are not inherited.
func (j *job) announce(ends *ends) {
	if old := ends.earlier(); old != nil && !j.opts.Merge {
		j.note(fmt.Sprintf("this replaces the install of %s for %s, made with --kpack %s --profile %s",
			cmp.Or(old.Version, old.Source), strings.Join(old.Options.Targets, ", "), old.Options.Kpack, old.Options.Profile))
	}
}

// origin returns what a receipt says of the run.
func (j *job) origin(report *Report) install.Origin {
	policy := j.filter.Policy()
	return install.Origin{
		Source: report.Source, Version: report.Version, SHA256: report.InputSHA256,
		Options: install.Choices{
			Targets: j.targets(), Kpack: string(policy.Kpack), Profile: policy.Profile, Keep: policy.Keep, Drop: policy.Drop,
			AllowMissing:    j.opts.AllowMissing,
			StripComponents: j.opts.StripComponents, Prefix: j.opts.Prefix, Rules: j.rules.Digest(),
		},
	}
}
