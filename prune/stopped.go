package prune

import (
	"context"
	"errors"
	"fmt"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// worthKeeping is the least that a stopped download must spare the next run.
const worthKeeping = 8 << 20

// keepIfStopped leaves the stage of a run that was cancelled or has lost its network, and says
// how to go on. It reports whether it has.
func (c *copier) keepIfStopped(ctx context.Context, r *reading, err error) bool {
	wasStopped := ctx.Err() != nil || errors.Is(err, fetch.ErrDownload) && !isMisfit(err)
	if !c.opts.KeepStopped || !wasStopped || c.opts.DryRun {
		return false
	}
	read, in := r.Summary(), c.ends.install()
	spared := read.Resumable
	if r.knowsAllEntries() {
		spared = read.BytesRead + c.reuse.spares
	}
	switch {
	case in != nil && spared >= worthKeeping:
		in.KeepDownload()
		free := fmt.Sprintf(`"rocm-prune remove %s" frees it`, text.ShellWord(c.opts.Directory))
		if c.ends.old != nil { // which remove would take too
			free = "deleting " + in.WorkspacePath() + " frees it"
		}
		c.warn(fmt.Sprintf("%s of the download is kept: the same command goes on from there, and %s", size(spared), free))
		return true
	case in != nil && read.BytesRead > 0 && read.BytesRead < worthKeeping && c.ends.input.isRemote && ctx.Err() != nil:
		c.note("under 8 MiB was fetched, which is not kept")
	case read.BytesRead >= worthKeeping && c.ends.input.isRemote && ctx.Err() != nil:
		c.note("nothing is kept: only a run with -C and without --seek can go on later, and its server must have ranges")
	}
	return false
}
