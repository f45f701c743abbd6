package update

import (
	"context"
	"fmt"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// A Change is how a directory differs from what a request asks for.
type Change struct {
	IsUpToDate bool // no file has to change; at most the receipt is rewritten

	// Why files must change, if the options do not show it. At most one is set.
	SourceReason, FilesReason string

	input *source.Input // the installed input if the source still offers it, or else the first on offer
}

// compare works out the Change. Every "up to date" decision is made here. isInstalled says whether in is known to
// be the input that the install was made from.
func compare(
	ctx context.Context, dir *stage.State, r Request, job pipeline.Job, in *source.Input, isInstalled bool,
) (Change, error) {
	old, c := dir.Installed(), Change{input: in}
	if old == nil {
		return c, nil
	}
	wanted, maxSize := newRecipe(r, job, nil).Options, job.Destination.MaxSize

	// Files that --merge kept from an earlier install stay only if this run merges too.
	wanted.Merge = old.Options.Merge && r.Merging.KeepsOldFiles()

	switch {
	case dir.Journal != nil: // only in a dry run: a real run has completed the update by now
		c.FilesReason = "the interrupted update is completed"
	case !isInstalled:
		if old.Source == in.Name {
			c.SourceReason = "it is checked again, as its content may have changed"
		}
	case old.Unverified && !r.Seek:
		c.FilesReason = "they are verified, since --seek did not check them"
	case old.Options.Merge != wanted.Merge:
		c.FilesReason = "those that --merge kept from an earlier install are removed"
	case !receipt.StoredAlike(old.Options, wanted), maxSize > 0 && old.Size().Bytes > maxSize:
		// Files must change, and the options show why.
	case in.Kind == source.Release && !slices.Equal(old.Wheels, in.Wheels):
		c.SourceReason = "other files have been published for this version"
	default:
		damaged, err := findDamage(ctx, dir, job.Warn)
		if err != nil {
			return Change{}, err
		}
		c.IsUpToDate = len(damaged) == 0
		if !c.IsUpToDate {
			c.FilesReason = "these are repaired: " + text.List(damaged, 5)
		}
	}
	return c, nil
}

// isInstalled reports whether in is known to be the input that the install was made from. The content behind a
// path or a URL can change, so those match only by --sha256. A release also matches by name.
func isInstalled(in *source.Input, old *receipt.Receipt, job pipeline.Job) bool {
	switch pinned := job.Reading.SHA256; {
	case old == nil:
		return false
	case pinned != "":
		return pinned == old.SHA256 && in.Kind != source.Stream
	}
	return old.Source == in.Name && (in.Kind == source.Release || in.Kind == source.Offline)
}

// findDamage returns the files that differ from a fresh install. If the install is read-only and only modes,
// times or hard links differ, it warns and returns nothing.
func findDamage(ctx context.Context, dir *stage.State, warn func(string)) ([]string, error) {
	damage, err := dir.Survey.Damage(ctx)
	if len(damage.Broken) == 0 && len(damage.Altered) > 0 && !dir.IsWritable() {
		warn(fmt.Sprintf("%s cannot be written, so these keep a mode, time or hard link "+
			"that they were not installed with: %s", dir.Dir, text.List(damage.Altered, 5)))
		return nil, err
	}
	return slices.Concat(damage.Broken, damage.Altered), err
}
