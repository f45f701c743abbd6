package prune

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/output"
	"github.com/rocm-prune/rocm-prune/internal/receipt"
)

// isUpToDate reports whether the directory holds this very release already. A
// path or a URL may name other bytes tomorrow, and so never counts.
func (r *run) isUpToDate(ctx context.Context) bool {
	directory, ok := r.output.(*output.Directory)
	if !ok || r.release == nil {
		return false
	}
	want := r.origin()
	want.SHA256, want.Options.Merge = r.sha256, r.opts.Merge
	current := directory.Current(ctx, want)
	if current == nil {
		return false
	}
	var installed Tally
	for _, f := range current.Files {
		installed.add(f.Size)
	}
	if r.opts.MaxSize > 0 && installed.Bytes > r.opts.MaxSize {
		return false
	}
	r.report.UpToDate, r.report.InputSHA256, r.report.Kept, r.report.OutputBytes = true, current.SHA256, installed, installed.Bytes
	r.note(fmt.Sprintf("%s is up to date", r.opts.Directory))
	if r.opts.Index != "" {
		r.note("nothing was downloaded, so no index was used or written")
	}
	return true
}

// announce says what an install will replace, since options are not inherited.
func (r *run) announce() {
	if directory, ok := r.output.(*output.Directory); ok && directory.Old() != nil && !r.opts.Merge {
		old := directory.Old()
		r.note(fmt.Sprintf("this replaces the install of %s for %s, made with --kpack %s --profile %s",
			cmp.Or(old.Version, old.Source), strings.Join(old.Options.Targets, ", "), old.Options.Kpack, old.Options.Profile))
	}
}

func (r *run) origin() receipt.Origin {
	targets := r.filter.Selection.Targets
	if r.filter.Selection.All {
		targets = []string{"all"}
	}
	return receipt.Origin{
		Source: r.report.Source, Version: r.report.Version, SHA256: r.report.InputSHA256, Dropped: r.dropped,
		Options: receipt.Options{
			Targets: targets, Kpack: string(r.filter.Kpack), Profile: r.filter.Profile, Keep: r.filter.Keep, Drop: r.filter.Drop,
			AllowMissing:    r.opts.AllowMissing,
			StripComponents: r.opts.StripComponents, Prefix: r.opts.Prefix, Rules: r.rules.Digest(),
		},
	}
}
