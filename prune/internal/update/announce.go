package update

import (
	"fmt"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// announce tells the user which input is about to be read, and what that does to the install.
func announce(dir *stage.State, p Plan, way *source.Way) Result {
	result, old, job := describe(dir, p, way.Input), dir.Installed(), p.Job
	switch isResume := way.Stored != nil && way.Stored.MayBePartial; {
	case isResume, old != nil && old.Source == way.Name: // the user has been told before
	case old != nil && old.Version != way.Version && old.Version != "":
		way.Announce("it replaces " + old.Version)
	default:
		way.Announce()
	}

	if p.Request.Inherits && old != nil && !receipt.StoredAlike(old.Options, newRecipe(p.Request, job, nil).Options) {
		losses := findLosses(old, job.Rules, job.Filter)
		if lost := losses.describe(); lost != "" {
			result.Changes = append(result.Changes, "leaves the disk: "+lost)
			if !job.Destination.DryRun {
				job.Note("this deletes from " + dir.Dir + ": " + lost)
			}
		}
		gained := text.Without(job.Filter.Policy().Selection.Targets, old.Options.Targets)
		if len(losses.Targets) > 0 && len(gained) > 0 && !slices.Contains(old.Options.Targets, "all") {
			job.Note("-t replaces the install's GPUs; --add-target adds to them")
		}
	}
	switch {
	case old == nil, p.Request.Merging.KeepsOldFiles():
	case !p.Request.Inherits:
		warnOfReplacing(dir.Dir, old, p)
	case p.Request.KeepsVersion && !way.HasDigests() && way.Kind != source.Release && job.Reading.SHA256 == "":
		job.Note(way.Name + " may have changed since it was installed, so it is read anew, " +
			"and its current content is installed")
	case job.Source.IsChannel() && listing.IsOlder(way.Version, old.Version):
		job.Warn(fmt.Sprintf("%s will go back from %s to the older %s", dir.Dir, old.Version, way.Version))
	}
	return result
}

// describe returns what is known of a plan's result before anything is read. It tells the user if the install
// stops following a channel.
func describe(dir *stage.State, p Plan, in *source.Input) Result {
	result, old := Result{Source: in.Name, Version: in.Version}, dir.Installed()
	if old == nil || old.Request == nil { // the latter is a bundle, which --merge adds to
		return result
	}
	result.PreviousVersion = old.Version
	if p.Request.Inherits {
		result.Changes = changesBetween(old.Recipe, recipeFor(in, old, p.Request, p.Job, servedBy(old, p.Job)))
		if p.SourceReason != "" {
			result.Changes = append(result.Changes, "source: "+p.SourceReason)
		}
		if p.FilesReason != "" {
			result.Changes = append(result.Changes, "files: "+p.FilesReason)
		}
	}

	followed, next := parseSource(string(old.Request.Source)), p.Job.Source
	if followed.IsChannel() && next.CanBeReadAgain() && (!next.IsChannel() || next.Spec.Narrows(followed.Spec)) {
		verb := "no longer follows"
		if p.Job.Destination.DryRun {
			verb = "would no longer follow"
		}
		p.Job.Note(fmt.Sprintf("%s %s %s; %s follows it again",
			dir.Dir, verb, followed.Text, text.Command("upgrade", dir.Dir, followed.Text)))
	}
	return result
}
