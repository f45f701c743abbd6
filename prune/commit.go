package prune

import (
	"context"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/losses"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/sink"
)

// commit completes the result, once all entries have been put.
func (c *copier) commit(ctx context.Context, index *archive.Index, ending plan.Ending) error {
	c.report.InputTargets = c.planner.Present()
	if c.filter.Policy().Selection.All {
		c.report.Targets = c.report.InputTargets
	}
	if err := c.checkReplacement(); err != nil {
		return err
	}
	result, err := c.out.Commit(ctx, sink.Outcome{
		Recipe: c.finalRecipe(), Index: index, Retract: ending.Retract, Prove: c.componentProof(),
		KeptBytes: c.ledger.all.kept.Bytes, KeptTarBytes: c.ledger.keptTarBytes,
	})
	if err != nil {
		return err
	}
	c.report.OutputBytes, c.report.OutputSHA256 = result.Size, result.SHA256
	if result.Receipt != nil {
		c.report.OutputEntries = len(result.Receipt.Files)
		c.warnIfTooDeep(result.Receipt)
	}
	return nil
}

// finalRecipe returns the run's recipe, with the facts that are known only
// after reading the input. If the source is itself an install, its lists of
// dropped files and its verification state carry over.
func (c *copier) finalRecipe() install.Recipe {
	recipe := c.recipe(c.in.Tarball, c.report.InputTargets)
	recipe.SHA256, recipe.Unverified = c.report.InputSHA256, !c.report.ChecksumVerified
	recipe.Dropped, recipe.LeftOut = c.ledger.dropped.ByPattern, c.ledger.dropped.LeftOut
	if from := c.in.Receipt; from != nil {
		recipe.Unverified = from.Unverified
		recipe.Dropped, recipe.LeftOut = slices.Concat(from.Dropped, recipe.Dropped), slices.Concat(from.LeftOut, recipe.LeftOut)
	}
	return recipe
}

// checkReplacement refuses to replace an install with an input that is not
// ROCm. It matters for -t all and -t none: with named targets, the planner has
// already failed because they are missing.
func (c *copier) checkReplacement() error {
	old := c.installed()
	if old == nil || len(old.Files) == 0 || c.keepsOldFiles() || len(c.report.InputTargets) > 0 {
		return nil
	}
	hadKernels := len(old.TargetsWithKernels(c.rules)) > 0
	if !hadKernels && c.ledger.all.kept.Entries > 0 && (c.planner.HasRoot() || !old.Root(c.rules).IsFound()) {
		return nil
	}
	return fault.Unfit("the input does not look like the ROCm in %s, which it would replace: it has no rocBLAS kernels", c.opts.Directory).
		WithHint("check SOURCE; if it is right, remove the directory first")
}

// componentProof returns the check that no kept library needs a library that
// --only dropped. It returns nil without --only, in a dry run, and when the
// result is an archive.
func (c *copier) componentProof() install.Proof {
	only := c.filter.Policy().Only
	if only == nil || c.opts.DryRun {
		return nil
	}
	if c.opts.Directory == "" {
		c.note("a kept library may need a library that --only has dropped; only -C checks for that")
		return nil
	}
	proof := losses.ComponentProof{Dropped: &c.ledger.dropped, Rules: c.rules, Only: only, Warn: c.warn}
	if old := c.installed(); old != nil && c.keepsOldFiles() {
		proof.OldFiles = old.Files
	}
	return proof.Prove
}

// warnIfTooDeep warns if the installed kernels' paths are too long for Windows
// to open.
func (c *copier) warnIfTooDeep(receipt *install.Receipt) {
	names := make([]string, len(receipt.Files))
	for i, f := range receipt.Files {
		names[i] = string(f.Path)
	}
	dir, _ := osfile.Absolute(c.opts.Directory) // cannot fail: the directory has just been written
	if deep, found := check.FindDeepKernels(c.rules, dir, names); found {
		c.warn(deep.String() + "; " + deep.Remedy)
	}
}
