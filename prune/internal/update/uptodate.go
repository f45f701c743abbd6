package update

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// upToDate returns the result of a plan that has no file to change.
func upToDate(dir *stage.State, p Plan) Result {
	result, old := describe(dir, p, p.input), dir.Installed()
	result.Source, result.Version, result.IsUpToDate, result.Receipt = old.Source, old.Version, true, old
	return result
}

// rewriteReceipt ends a run that has no file to change. It stores the request in the receipt, so that an upgrade
// repeats this call, and deletes the temporary files of killed runs. It does not touch a stopped download. In a
// read-only directory it does nothing, and still succeeds.
func rewriteReceipt(ctx context.Context, dir *stage.State, p Plan, opts stage.Options) error {
	old := dir.Installed()
	recipe := old.Recipe
	recipe.Request = recipeFor(p.input, old, p.Request, p.Job, servedBy(old, p.Job)).Request
	isChanged := !receipt.StoredAlike(old.Request, recipe.Request)

	var err error
	if isChanged || dir.HasWorkspace() {
		err = withLock(ctx, dir, opts, func(tx *stage.Transaction) error {
			if !isChanged {
				return nil
			}
			return tx.Rewrite(recipe)
		})
	}
	isReadOnly := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
	switch {
	case err != nil && !isReadOnly:
		return err
	case isReadOnly && isChanged:
		p.Job.Note(dir.Dir + " cannot be written, so this call's options are not saved for an upgrade")
	}
	sayUpToDate(dir.Dir, old.Version, p)
	return nil
}

// withLock calls do while it holds the directory's lock. It fails if the receipt is no longer the one that was
// compared.
func withLock(ctx context.Context, dir *stage.State, opts stage.Options, do func(*stage.Transaction) error) error {
	compared := dir.Installed()
	tx, err := dir.Open(ctx, opts)
	if err != nil {
		return err
	}
	defer tx.Close(stage.KeepAll)
	if tx.Receipt != compared {
		return fault.Failed("another run has changed %s meanwhile", dir.Dir).WithHint("run again")
	}
	return do(tx)
}

func sayUpToDate(dir, version string, p Plan) {
	words, follows := dir+" is up to date", p.Job.Source.IsChannel()
	release, _ := listing.ParseSpec(version) // nil if the version is not known
	switch {
	case release != nil && !follows:
		words += fmt.Sprintf(", and pinned to %s; %s follows that channel",
			version, text.Command("upgrade", dir, release.Channel()))
	case follows && p.Request.keeps(version):
		words += fmt.Sprintf(" with %s; %s looks for a newer release", version, text.Command("upgrade", dir))
	}
	if p.Request.Inherits && p.Job.Filter.Policy().Profile == "runtime" {
		words += "; it has --profile runtime, and --profile sdk adds what a build needs"
	}
	p.Job.Note(words)
	if p.Job.Reading.Index.IsSingle() {
		p.Job.Note("nothing was downloaded, so no index was used or written")
	}
}
