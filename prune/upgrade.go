package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/catalog"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/prune/release"
)

// UpgradeOptions says which install to make again, and what to change about it.
type UpgradeOptions struct {
	// Options must have Directory. Options that name the source, choose what to
	// keep, or say how to find and fetch it are taken from the receipt if they
	// are zero. Merge applies to this run only: a user's file that is in the way
	// is then saved and replaced. With DryRun no file is fetched, and the Report
	// has only the source, Changes, DownloadBytes and perhaps Cost.
	Options

	AddTargets []string // added to the install's targets, or to Targets if that is set

	// Clear names options that are not taken from the receipt, each by its flag, as in "drop" or "seek".
	Clear []string

	// DefaultMirror is used if Mirror is empty and the source turns out to be a
	// release. DefaultTargets is used if Targets is empty and the install is new.
	// They suit values that the user did not give for this call, such as those
	// from the environment.
	DefaultMirror  string
	DefaultTargets []string
}

// InstallOptions says what a directory is to hold.
type InstallOptions = UpgradeOptions

// Install makes a directory hold a working ROCm, and fetches as little as
// possible.
//
// A new or empty directory is installed as by [Run], but Source defaults to "stable" and Kpack to
// KpackKeep. An install keeps its version, its channel and all options that are not given. Install
// repairs it, and asks no server unless a file is needed. Only a Source other than the install's
// own moves it to another version. A first download that was stopped is finished at its version.
func Install(ctx context.Context, opts InstallOptions) (Report, error) {
	dir, recipe, err := opts.recipeToRepeat()
	if errors.Is(err, ErrNotInstalled) || dir != nil && err != nil && opts.Merge {
		o := opts.Options
		o.Source, o.Kpack = cmp.Or(o.Source, "stable"), cmp.Or(o.Kpack, KpackKeep)
		if release.IsSpec(o.Source) {
			o.Mirror = cmp.Or(o.Mirror, opts.DefaultMirror)
		}
		if len(text.SplitList(o.Targets)) == 0 {
			o.Targets = opts.DefaultTargets
		}
		if len(text.SplitList(o.Targets)) == 0 && len(opts.AddTargets) > 0 {
			o.Targets = []string{"native"}
		}
		return opts.run(ctx, o, &repeat{dir: dir})
	} else if err != nil {
		return Report{}, err
	}
	given, _ := source.Parse(opts.Source) // a malformed source is reported later, by run
	own, _ := source.Parse(string(recipe.Request.Source))
	return opts.repeatRecipe(ctx, recipe, &repeat{dir: dir, keepsVersion: opts.Source == "" || given.IsSame(own), version: recipe.Version})
}

// Upgrade installs again with the source and options of the directory's
// receipt. A release such as "stable" is looked up anew. Otherwise it behaves
// like [Run].
func Upgrade(ctx context.Context, opts UpgradeOptions) (Report, error) {
	dir, recipe, err := opts.recipeToRepeat()
	if err != nil {
		return Report{}, err
	}
	if own, _ := source.Parse(string(recipe.Request.Source)); opts.Source == "" && !own.CanBeReadAgain() {
		if dir.Journal != nil {
			return completeUpdate(ctx, &opts.Options, dir)
		}
		return Report{}, errCannotBeReadAgain("upgrade", opts.Directory, recipe.Source)
	}
	return opts.repeatRecipe(ctx, recipe, &repeat{dir: dir})
}

func errCannotBeReadAgain(command, dir, installedFrom string) error {
	return fault.Usage("%s was installed from %s, which cannot be read again: it was a pipe or a URL with secrets, or the file is gone", dir, installedFrom).
		WithHint("give SOURCE after DIR: that tarball, or a release, as in %s", text.Command(command, dir, "stable"))
}

// A repeat is the extra state of Install and Upgrade, which repeat the recipe
// stored in a directory.
type repeat struct {
	dir             *install.State
	inheritsTargets bool
	inheritsSHA256  bool
	keepsVersion    bool   // stay on version, even if the source has a newer release
	version         string // the version of the install or of the stopped download; may be empty
}

// keeps reports whether the run must stay on the given version. It is false for
// a nil repeat.
func (r *repeat) keeps(version string) bool {
	return r != nil && r.keepsVersion && r.version == version
}

// recipeToRepeat returns the install's recipe or, if there is no install yet,
// the recipe of the stopped download.
func (opts *UpgradeOptions) recipeToRepeat() (*install.State, install.Recipe, error) {
	if opts.Directory == "" {
		return nil, install.Recipe{}, fault.Usage("there is no directory to install into")
	}
	dir, err := install.Inspect(opts.Directory)
	if err != nil {
		return nil, install.Recipe{}, err
	}
	switch receipt, err := dir.Latest(); {
	case errors.Is(err, ErrNotInstalled) && dir.Download != nil:
		return dir, dir.Download.Recipe, nil
	case err != nil:
		return dir, install.Recipe{}, err
	case receipt.Source == install.BundleSource:
		return nil, install.Recipe{}, fault.Usage("%s is a bundle, not an install", opts.Directory).WithHint("make it again with bundle")
	default:
		return dir, receipt.Repeatable(len(opts.AddTargets) > 0), nil
	}
}

func (opts *UpgradeOptions) repeatRecipe(ctx context.Context, recipe install.Recipe, r *repeat) (Report, error) {
	o := opts.Options
	o.Source = cmp.Or(o.Source, string(recipe.Request.Source))
	next, _ := source.Parse(o.Source) // a malformed source is reported later, by run
	if next.Kind == source.Release {
		o.Mirror = cmp.Or(o.Mirror, opts.DefaultMirror)
	}
	if err := inherit(&o, recipe, opts.notInherited(next, recipe, r)); err != nil {
		return Report{}, err
	}
	r.inheritsSHA256 = opts.SHA256 == "" && o.SHA256 != ""
	r.inheritsTargets = len(text.SplitList(opts.Targets)) == 0 && !slices.Contains(opts.Clear, "targets")
	return opts.run(ctx, o, r)
}

func (opts *UpgradeOptions) run(ctx context.Context, o Options, r *repeat) (Report, error) {
	o.Targets = slices.Concat(o.Targets, opts.AddTargets)
	return run(ctx, &o, r)
}

// notInherited returns the flags that must not be taken from the recipe: those
// in Clear, and those that do not suit this call.
func (opts *UpgradeOptions) notInherited(next source.Source, recipe install.Recipe, r *repeat) []string {
	flags := text.SplitList(opts.Clear)
	if next.Kind != source.Release {
		flags = append(flags, "mirror", "platform", "tarball")
	}
	if len(opts.AddTargets) > 0 && text.Fold(recipe.Request.Tarball) != listing.Multiarch { // a family's tarball may lack the new targets
		flags = append(flags, "tarball")
	}
	movesOn := opts.Source != "" || next.Kind == source.Release && !next.Pins(recipe.Version) // an unpinned release may resolve to a new tarball
	if movesOn && !r.keepsVersion {
		flags = append(flags, "sha256")
	}
	if opts.SHA256 != "" {
		flags = append(flags, "seek")
	}
	if opts.Rules != nil {
		flags = append(flags, "rules")
	}
	if next.Kind == source.Directory || indexDirIsGone(string(recipe.Request.Index)) {
		flags = append(flags, "index")
	}
	return flags
}

// indexDirIsGone reports whether --index names a file whose parent directory no
// longer exists.
func indexDirIsGone(index string) bool {
	place, _ := catalog.ParsePlace(index) // a malformed value is reported later, by run
	_, err := os.Stat(filepath.Dir(place.File()))
	return err != nil
}

// inherit fills the unset options from a recipe, skipping the flags in except.
func inherit(o *Options, recipe install.Recipe, except []string) error {
	// An install keeps its kpack policy, even if that was the default of an earlier release. Only an --only
	// that is new to the install brings its own default.
	if recipe.Options.Only != nil || len(text.SplitList(o.Only)) == 0 {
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

// resolveKeptVersion resolves the source to the installed version, for an
// Install that has to fetch files of that version.
func (j *job) resolveKeptVersion(ctx context.Context) (source.Offer, error) {
	opts := j.sourceOptions()
	if old := j.installed(); old != nil && !j.source.CanBeReadAgain() {
		return source.Offer{}, errCannotBeReadAgain("install", j.opts.Directory, old.Source)
	} else if j.source.Kind == source.Stream {
		return source.Offer{}, errCannotBeReadAgain("install", j.opts.Directory, j.dir.Download.Recipe.Source)
	}
	opts.Query.Spec, _ = listing.ParseSpec(j.repeat.version) // nil if there is no version
	offer, err := j.source.Resolve(ctx, opts)
	if errors.Is(err, ErrNotPublished) && j.source.IsChannel() {
		var flags []string
		if old := j.installed(); old != nil && !install.StoredAlike(old.Options, j.choices()) {
			flags = append([]string{"-t", text.ShellWord(strings.Join(j.repeatable(j.installedTargets()).Targets, ","))}, flagsFor(j.choices())...)
		}
		err = fault.Failed("%w", err).WithHint("%s moves to the newest release", text.Command("upgrade", j.opts.Directory, flags...))
	}
	return offer, err
}

// checkInheritedDigest refuses, before its download, a tarball that cannot have the digest which the
// install remembers of another tarball.
func (j *job) checkInheritedDigest(chosen *source.Tarball) error {
	old := j.installed()
	if j.repeat == nil || !j.repeat.inheritsSHA256 || old == nil || chosen.Listed == nil || chosen.FileName == source.Installed(old).FileName {
		return nil
	}
	return fault.Usage("this change needs %s, and %s was installed with the --sha256 of another tarball", chosen.FileName, j.opts.Directory).
		WithHint("give the new tarball's digest with --sha256, or add --forget sha256")
}

// completeUpdate finishes moving in the files of an update whose source cannot be read again.
func completeUpdate(ctx context.Context, o *Options, dir *install.State) (Report, error) {
	events, receipt := &events{opts: o}, dir.Journal
	report := Report{FormatVersion: reportVersion, Changes: []string{"the interrupted update is completed"}}
	if o.DryRun {
		return report, nil
	}
	if err := dir.CompleteUpdate(ctx, install.Options{Merge: o.Merge, Warn: events.warn}); err != nil {
		return report, setup.Explain(ctx, err)
	}
	report.Targets, report.Kpack, report.Profile, report.Only = receipt.Options.Targets, Kpack(receipt.Options.Kpack), receipt.Options.Profile, receipt.Options.Only
	report.describeInstall(receipt)
	events.note(fmt.Sprintf("completed the update of %s; to change it, give SOURCE, since %s cannot be read again", o.Directory, receipt.Source))
	report.Warnings = events.allWarnings()
	return report, nil
}
