package prune

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/release"
)

// UpgradeOptions says which install to make again, and what to change about it.
type UpgradeOptions struct {
	// Options must have Directory. The receipt fills in what is left at zero of the
	// source, of what to keep, and of how to find and fetch it. Merge is for this run only: it
	// lets a user's file that is in the way be saved and replaced. With DryRun no file is
	// fetched, and the Report has only the source, Changes and perhaps Cost.
	Options

	AddTargets []string // to those that the install has, or that Targets names

	// Clear names options that are not taken from the receipt, each by its flag, as in "drop" or "seek".
	Clear []string
}

// An upgrade is what a run needs to know of the call that it repeats.
type upgrade struct{ inheritsTargets bool }

// Upgrade installs again with the source and options of the directory's receipt. A
// release such as "stable" is looked up anew. It is [Run] in all else.
func Upgrade(ctx context.Context, opts UpgradeOptions) (Report, error) {
	if opts.Directory == "" {
		return Report{}, fault.Usage("there is no directory to upgrade")
	}
	recipe, isInterrupted, err := recipeToRepeat(&opts)
	if err != nil {
		return Report{}, err
	}
	o := opts.Options
	if o.Source == "" {
		o.Source = string(recipe.Request.Source)
		if !canBeRead(o.Source) && isInterrupted {
			return completeUpdate(ctx, &o)
		}
		if !canBeRead(o.Source) {
			return Report{}, fault.Usage("%s was installed from %s, which cannot be read again as it is", o.Directory, recipe.Source).
				WithHint("give SOURCE, as in: rocm-prune upgrade %s stable", text.ShellWord(o.Directory))
		}
	}
	if err := inherit(&o, recipe, opts.notInherited(o.Source, recipe)); err != nil {
		return Report{}, err
	}
	o.Targets = slices.Concat(o.Targets, opts.AddTargets)
	isInherited := len(text.SplitList(opts.Targets)) == 0 && !slices.Contains(opts.Clear, "targets")
	return run(ctx, &o, &upgrade{inheritsTargets: isInherited})
}

// recipeToRepeat returns that of the install, or else of a first download that was stopped.
func recipeToRepeat(opts *UpgradeOptions) (recipe install.Recipe, isInterrupted bool, err error) {
	receipt, isInterrupted, err := install.Latest(opts.Directory)
	if errors.Is(err, install.ErrNoReceipt) {
		if download := install.Unfinished(opts.Directory); download != nil {
			return download.Recipe, false, nil
		}
	}
	if err != nil {
		return install.Recipe{}, false, err
	}
	if receipt.Source == install.BundleSource {
		return install.Recipe{}, false, fault.Usage("%s is a bundle, not an install", opts.Directory).WithHint("make it again with bundle")
	}
	return receipt.Repeatable(len(opts.AddTargets) > 0), isInterrupted, nil
}

func canBeRead(source string) bool {
	_, err := os.Stat(source)
	return err == nil || release.IsSpec(source) || fetch.IsURL(source)
}

// notInherited returns the options of the recipe that are cleared, or do not suit this call.
func (opts *UpgradeOptions) notInherited(source string, recipe install.Recipe) []string {
	flags := text.SplitList(opts.Clear)
	isRelease := release.IsSpec(source)
	if !isRelease {
		flags = append(flags, "mirror", "platform", "tarball")
	}
	if opts.Source != "" || isRelease && !release.Pins(source, recipe.Version) { // a channel is meant to move on
		flags = append(flags, "sha256")
	}
	if opts.SHA256 != "" {
		flags = append(flags, "seek")
	}
	if opts.Rules != nil {
		flags = append(flags, "rules")
	}
	if !canHaveIndex(source, string(recipe.Request.Index)) {
		flags = append(flags, "index")
	}
	return flags
}

// canHaveIndex is false for a directory, and for an index file whose own directory has gone.
func canHaveIndex(source, index string) bool {
	if info, err := os.Stat(source); err == nil && info.IsDir() && !release.IsSpec(source) {
		return false
	}
	_, err := os.Stat(filepath.Dir(index))
	return err == nil || fetch.IsURL(index) || isShelf(index)
}

// inherit fills in the options from a recipe, but for some flags.
func inherit(o *Options, recipe install.Recipe, except []string) error {
	if recipe.Options.Only != nil { // so that --only all does not cost the packs
		request := *recipe.Request
		request.Kpack, recipe.Request = recipe.Options.Kpack, &request
	}
	var flags []string
	for i, flag := range except {
		except[i] = strings.TrimLeft(text.Fold(flag), "-")
	}
	for _, s := range remembered(o, &recipe) {
		flags = append(flags, s.flag)
		if !slices.Contains(except, s.flag) {
			s.inherit()
		}
	}
	if unknown := text.Without(except, flags); len(unknown) > 0 {
		return fault.Usage("an install does not remember %q, so that cannot be cleared", unknown[0]).WithHint("it remembers %s", strings.Join(flags, ", "))
	}
	return nil
}

// completeUpdate finishes moving in the files of an update whose source cannot be read again.
func completeUpdate(ctx context.Context, o *Options) (Report, error) {
	events := &events{opts: o}
	report := Report{FormatVersion: reportVersion, Changes: []string{"the interrupted update is completed"}}
	if o.DryRun {
		return report, nil
	}
	in, err := install.Open(ctx, install.Options{Dir: o.Directory, Merge: o.Merge, Warn: events.warn})
	if err != nil {
		return report, setup.Explain(ctx, err)
	}
	defer in.Close()
	receipt := in.Old()
	report.Source, report.Version, report.Targets = receipt.Source, receipt.Version, receipt.Options.Targets
	report.Kpack, report.Profile, report.Only = Kpack(receipt.Options.Kpack), receipt.Options.Profile, receipt.Options.Only
	report.describeInstall(receipt)
	events.note(fmt.Sprintf("completed the update of %s; to change it, give SOURCE, since %s cannot be read again", o.Directory, receipt.Source))
	report.Warnings = events.allWarnings()
	return report, nil
}
