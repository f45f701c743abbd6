package prune

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/release"
)

// A verdict is what a run must do about the install that is there: install, write the
// receipt, or nothing.
type verdict struct {
	old         *install.Receipt
	mustInstall bool
	rewritten   *install.Recipe // the recipe to write instead; nil if that stays too
}

// compare is the one comparison of a run's recipe with an install's, and with its files.
// For an upgrade, it puts the differences into the report.
func compare(ctx context.Context, j *job, old *install.Receipt, in *input, report *Report) (verdict, error) {
	before, next := old.Repeatable(false), recipeOf(j, in, installedTargets(j.rules, old))
	changes := changesBetween(before, next)
	// Files of an earlier install stay only in another merge.
	next.Options.Merge = old.Options.Merge && j.opts.Merge && j.upgrade == nil

	v := verdict{old: old, mustInstall: true}
	switch {
	case !isSameInput(j, old, in):
		if old.Source == in.name {
			changes = append(changes, "source: it is looked at again, as it may have other content by now")
		}
	case old.Unverified && !j.opts.Seek:
		changes = append(changes, "files: they are verified, which --seek left undone")
	case old.Options.Merge != next.Options.Merge:
		changes = append(changes, "files: those that --merge has left of an earlier install go")
	case !install.StoredAlike(old.Options, next.Options), j.opts.MaxSize > 0 && tally(old.Files).Bytes > j.opts.MaxSize:
	default:
		damaged, err := damagedFiles(ctx, j.opts.Directory, old)
		if err != nil {
			return verdict{}, err
		}
		v.mustInstall = len(damaged) > 0
		if v.mustInstall {
			changes = append(changes, "files: these are mended: "+text.List(damaged, 5))
		}
	}
	if !canBeRead(j.opts.Source) { // a pinned digest has made it needless, but an upgrade may need one
		next.Request.Source = before.Request.Source
	}
	if !v.mustInstall && !install.StoredAlike(old.Request, next.Request) {
		v.rewritten = new(old.Recipe)
		v.rewritten.Request = next.Request
	}
	if j.upgrade != nil {
		report.Changes = changes
	}
	return v, nil
}

// isSameInput reports whether the input is known to be the one that the install was made
// from. A path or a URL may name other bytes tomorrow, so only its digest counts.
func isSameInput(j *job, old *install.Receipt, in *input) bool {
	if j.sha256 != "" {
		return j.sha256 == old.SHA256 && !in.isStream
	}
	return release.IsSpec(j.opts.Source) && old.Source == in.name
}

func damagedFiles(ctx context.Context, dir string, old *install.Receipt) (names []string, err error) {
	differences, err := old.Differences(ctx, dir)
	for i, difference := range differences {
		if difference != nil {
			names = append(names, string(old.Files[i].Path))
		}
	}
	return names, err
}

// settle ends a run that has no file to change. in is nil if the directory has not been opened.
func (v verdict) settle(ctx context.Context, j *job, in *install.Install, report *Report) error {
	if in != nil {
		in.DropDownload()
	}
	if in != nil && v.rewritten != nil {
		if err := in.Rewrite(ctx, *v.rewritten); err != nil {
			return err
		}
	}
	report.describeInstall(v.old)
	if j.opts.DryRun {
		return nil
	}
	j.note(fmt.Sprintf("%s is up to date", j.opts.Directory))
	if j.opts.Index != "" && !isShelf(j.opts.Index) {
		j.note("nothing was downloaded, so no index was used or written")
	}
	return nil
}

func (r *Report) describeInstall(receipt *install.Receipt) {
	r.UpToDate, r.InputSHA256, r.Kept = true, receipt.SHA256, tally(receipt.Files)
	r.OutputBytes, r.OutputEntries = r.Kept.Bytes, r.Kept.Entries
}

// peekAtInstall returns the receipt in the job's directory, without claiming that. It is nil
// if there is none, or if the job is a dry run that does not concern it.
func (j *job) peekAtInstall() *install.Receipt {
	if j.opts.Directory == "" || j.opts.DryRun && j.upgrade == nil {
		return nil
	}
	receipt, isInterrupted, _ := install.Latest(j.opts.Directory) // opening the directory reports any error
	if isInterrupted && !j.opts.DryRun {
		return nil
	}
	return receipt
}

// confirmPinned ends a run whose pinned version or digest is installed and intact. That needs
// no server, and no right to write.
func confirmPinned(ctx context.Context, j *job, old *install.Receipt, report *Report) (isDone bool, err error) {
	if old == nil || old.Source == install.BundleSource || !isPinnedTo(j, old) {
		return false, nil
	}
	v, err := compare(ctx, j, old, &input{name: old.Source, version: old.Version}, report)
	if err != nil || v.mustInstall {
		return false, err
	}
	report.Source, report.Version = old.Source, old.Version
	if j.opts.DryRun || v.rewritten == nil && install.Unfinished(j.opts.Directory) == nil {
		return true, v.settle(ctx, j, nil, report)
	}
	output, err := j.destination.Open(ctx)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		j.note(fmt.Sprintf("%s cannot be written, so an upgrade will not know of this call", j.opts.Directory))
		return true, v.settle(ctx, j, nil, report)
	} else if err != nil {
		return false, err
	}
	defer output.Close()
	if now := output.Install.Old(); now == nil || now.Source != old.Source || !install.StoredAlike(now.Options, old.Options) {
		return false, nil // another run has come between
	}
	return true, v.settle(ctx, j, output.Install, report)
}

func isPinnedTo(j *job, old *install.Receipt) bool {
	o := j.opts
	if o.MaxAge != 0 || isStream(o.Source) { // the writer of a pipe would fail if nobody read it
		return false
	}
	if j.sha256 != "" {
		// A channel may have moved on, which the digest is there to catch.
		return j.sha256 == old.SHA256 && (!release.IsSpec(o.Source) || release.Pins(o.Source, old.Version))
	}
	if !release.Pins(o.Source, old.Version) {
		return false
	}
	// It must have been a release then too, and have been looked up in the same way.
	then, now := old.Repeatable(false).Request, repeatable(j, nil)
	if old.Request == nil {
		return fetch.IsURL(old.Source) && now.Platform == "" && now.Tarball == "" && strings.HasPrefix(old.Source, now.Mirror)
	}
	return release.IsSpec(string(then.Source)) && slices.Equal([]string{then.Mirror, then.Platform, then.Tarball}, []string{now.Mirror, now.Platform, now.Tarball})
}
