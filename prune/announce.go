package prune

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/catalog"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/prune/internal/losses"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

// This file has the notes and warnings that a run prints about itself: before
// its download starts, and after it fails.

const costOfDroppingPacks = "with --kpack drop, most of ROCm's libraries cannot run, nor can matrix products " +
	"of one row or column, so llama.cpp may start and then abort, as on embeddings"

// sayTargets sends a run's first message: the selected targets, and what else
// decides which files are kept.
func (j *job) sayTargets(from TargetOrigin) {
	policy := j.filter.Policy()
	var details []string
	if components := j.filter.Components(); len(components) > 0 {
		details = append(details, "components, with those that they need: "+strings.Join(components, ", "))
	}
	onlyWritesIndex := j.opts.DryRun && j.place.IsSet() && j.repeat == nil
	if Kpack(policy.Kpack) == KpackDrop && !j.choices().HasNoTargets() && !onlyWritesIndex {
		details = append(details, costOfDroppingPacks)
	}
	j.say(Message{Kind: MessageTargets, Text: policy.Selection.String(), From: from, Detail: strings.Join(details, "; ")})
}

// announce tells the user which tarball this attempt reads, and which install
// the result will replace.
func (j *job) announce(in input, c change) {
	j.describe(in.Tarball, c)
	old := j.installed()
	if in.Listed != nil && (old == nil || old.Source != in.Name) && in.Origin != catalog.FromDownload {
		j.note(j.describeRelease(in))
	}
	if j.isEstimate() && j.dir.Download != nil && !j.sinkInput(in).Resumes(j.dir.Download) {
		j.warn("this would discard the stopped download of " + j.dir.Download.Describe())
	}
	if in.Saving != "" && in.Index == nil {
		j.warn(in.Saving)
	}
	switch {
	case old == nil, j.keepsOldFiles():
	case j.repeat == nil:
		j.warnOfReplacing(old)
	case j.repeat.keepsVersion && in.Index == nil && in.Kind != source.Release && j.sha256 == "":
		j.note(fmt.Sprintf("%s may have changed since it was installed, so all of it is read, and its current content is installed", in.Name))
	case j.source.IsChannel() && listing.IsOlder(in.Version, old.Version):
		j.warn(fmt.Sprintf("%s will go back from %s to the older %s", j.opts.Directory, old.Version, in.Version))
	}
}

// describe records the tarball in the report. For Install and Upgrade it also
// records what will change. It tells the user if the install stops following a
// channel.
func (j *job) describe(t *source.Tarball, c change) {
	j.report.Source, j.report.Version = t.Name, t.Version
	old := j.installed()
	if old == nil {
		return
	}
	before := old.Repeatable(false)
	if j.repeat != nil {
		j.report.Changes = changesBetween(before, j.recipe(t, j.installedTargets()))
		if c.reason != "" {
			j.report.Changes = append(j.report.Changes, c.reason)
		}
	}
	followed, _ := source.Parse(string(before.Request.Source)) // a malformed source counts as not being a channel
	if followed.IsChannel() && j.source.CanBeReadAgain() && (!j.source.IsChannel() || j.source.Spec.Narrows(followed.Spec)) {
		verb := map[bool]string{false: "no longer follows", true: "would no longer follow"}[j.opts.DryRun]
		j.note(fmt.Sprintf("%s %s %s; %s follows it again", j.opts.Directory, verb, followed.Text, text.Command("upgrade", j.opts.Directory, followed.Text)))
	}
}

func (j *job) describeRelease(in input) string {
	words := fmt.Sprintf("ROCm %s is at %s", in.Version, in.Name)
	if j.source.IsChannel() && !j.repeat.keeps(in.Version) {
		words = fmt.Sprintf("%s is %s: %s", strings.TrimSpace(j.source.Text), in.Version, in.Name)
	}
	var remarks []string
	if old := j.installed(); old != nil && old.Version != in.Version && old.Version != "" {
		remarks = append(remarks, "it replaces "+old.Version)
	}
	switch family := in.Listed.Family; {
	case j.opts.Tarball != "":
	case family == listing.Multiarch && in.Index != nil:
		remarks = append(remarks, "an index of this tarball lets the run skip what it does not need")
	case family != listing.Multiarch && j.choices().HasNoTargets():
		remarks = append(remarks, "no target's files are wanted, so the small "+family+" tarball is enough")
	case family != listing.Multiarch:
		remarks = append(remarks, "the "+family+" tarball has all the targets")
	}
	if len(remarks) > 0 {
		words += " (" + strings.Join(remarks, "; ") + ")"
	}
	return words
}

// warnOfReplacing tells the user how the old install's options differ from this
// run's. Run inherits no options from the receipt, so it may remove files that
// the user wanted to keep.
func (j *job) warnOfReplacing(old *install.Receipt) {
	if install.StoredAlike(old.Options, j.choices()) {
		return
	}
	flags := strings.Join(flagsFor(old.Options), " ")
	j.note(fmt.Sprintf("until now, this install was of %s for %s, made with %s", cmp.Or(old.Version, old.Source), strings.Join(old.Options.Targets, ", "), flags))
	for _, warning := range losses.Describe(j.opts.Directory, old, j.rules, j.filter) {
		j.warn(warning)
	}
}

// flagsFor returns the flags that ask for the components, packs and profile of choices.
func flagsFor(choices install.Choices) (flags []string) {
	if choices.Only != nil {
		flags = []string{"--only", text.ShellWord(strings.Join(choices.Only, ","))}
	}
	return append(flags, "--kpack", choices.Kpack, "--profile", text.ShellWord(choices.Profile))
}

func (j *job) sayUpToDate(version string) {
	words := j.opts.Directory + " is up to date"
	switch release, _ := listing.ParseSpec(version); { // nil if the version is not known
	case release != nil && !j.source.IsChannel():
		words += fmt.Sprintf(", and pinned to %s; %s follows that channel", version, text.Command("upgrade", j.opts.Directory, release.Channel()))
	case j.source.IsChannel() && j.repeat.keeps(version):
		words = fmt.Sprintf("%s is up to date with %s; %s looks for a newer release", j.opts.Directory, version, text.Command("upgrade", j.opts.Directory))
	}
	j.note(words)
	if j.place.IsSingle() {
		j.note("nothing was downloaded, so no index was used or written")
	}
}

// reportLeftovers tells the user what a failed run has kept of its download.
func (j *job) reportLeftovers() {
	if j.parting.IsKept {
		j.warn(j.parting.Text)
	} else if j.parting.Text != "" {
		j.note(j.parting.Text)
	}
}
