package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/catalog"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

// A change is the work needed to bring the directory to the requested state.
type change struct {
	needsFiles bool   // files must change; if false, at most the receipt is rewritten
	reason     string // why files must change, if the options do not show it; may be empty

	tarball *source.Tarball // the installed tarball if the source still offers it, or else the first on offer
}

// decide works out the change and, if files must change, chooses the tarball and its index.
func (j *job) decide(ctx context.Context, offer source.Offer) (c change, choice catalog.Choice, err error) {
	if c, err = j.compare(ctx, offer, nil); err != nil || !c.needsFiles {
		return c, choice, err
	}
	if choice, err = j.indexes.Choose(ctx, offer.Tarballs); err != nil {
		return c, choice, err
	}
	if err := j.checkInheritedDigest(choice.Tarball); err != nil {
		return c, choice, err
	}
	// The install's index may have just proved that a path or URL still has the installed tarball. Run
	// goes on even so, since its report and --index are about reading the source.
	if j.repeat != nil && j.sha256 == "" && !j.place.IsSet() && j.indexes.ProvesInstalled(choice) {
		c, err = j.compare(ctx, offer, choice.Tarball)
	}
	return c, choice, err
}

// compare works out how the existing install and its files differ from what the
// run asks for. Every "up to date" decision is made here. proved is a tarball that is known to be
// the installed one, or nil.
func (j *job) compare(ctx context.Context, offer source.Offer, proved *source.Tarball) (change, error) {
	old := j.installed()
	if old == nil {
		return change{needsFiles: true}, nil
	}
	c := change{needsFiles: true, tarball: cmp.Or(offer.Find(old.Source), offer.Tarballs[0])}
	options := j.choices()
	// Files that --merge kept from an earlier install stay only if this run
	// merges too.
	options.Merge = old.Options.Merge && j.keepsOldFiles()
	switch {
	case j.dir.Journal != nil: // only in a dry run: a real run has completed the update by now
		c.reason = "files: the interrupted update is completed"
	case c.tarball != proved && !j.isInstalled(c.tarball):
		if old.Source == c.tarball.Name {
			c.reason = "source: it is checked again, as its content may have changed"
		}
	case old.Unverified && !j.opts.Seek:
		c.reason = "files: they are verified, since --seek did not check them"
	case old.Options.Merge != options.Merge:
		c.reason = "files: those that --merge kept from an earlier install are removed"
	case !install.StoredAlike(old.Options, options), j.opts.MaxSize > 0 && tally(old.Files).Bytes > j.opts.MaxSize:
	default:
		damaged, err := j.findDamage(ctx)
		if err != nil {
			return change{}, err
		}
		if c.needsFiles = len(damaged) > 0; c.needsFiles {
			c.reason = "files: these are repaired: " + text.List(damaged, 5)
		}
	}
	return c, nil
}

// isInstalled reports whether t is known to be the tarball that the install was
// made from. The content behind a path or a URL can change, so those match only
// by --sha256. A release also matches by name.
func (j *job) isInstalled(t *source.Tarball) bool {
	old := j.installed()
	if j.sha256 != "" {
		return j.sha256 == old.SHA256 && t.Kind != source.Stream
	}
	return old.Source == t.Name && (t.Kind == source.Release || t.Kind == source.Missing)
}

// findDamage returns the files that differ from a fresh install. If the install
// is read-only and only modes, times or hard links differ, it warns and returns
// nothing.
func (j *job) findDamage(ctx context.Context) ([]string, error) {
	damage, err := j.dir.Survey.Damage(ctx)
	if len(damage.Broken) == 0 && len(damage.Altered) > 0 && !j.dir.IsWritable() {
		j.warn(fmt.Sprintf("%s cannot be written, so these keep a mode, time or hard link that they were not installed with: %s", j.opts.Directory, text.List(damage.Altered, 5)))
		return nil, err
	}
	return slices.Concat(damage.Broken, damage.Altered), err
}

// finishUpToDate ends a run that has no file to change. It does not touch a
// stopped download.
func (j *job) finishUpToDate(ctx context.Context, c change) error {
	old := j.installed()
	j.describe(c.tarball, c)
	j.report.describeInstall(old)
	if j.opts.DryRun {
		return nil
	}
	recipe := old.Recipe
	recipe.Request = j.recipe(c.tarball, j.installedTargets()).Request
	isRewritten := !install.StoredAlike(old.Request, recipe.Request)
	if isRewritten || j.dir.HasWorkspace() {
		err := j.tidy(ctx, old, recipe, isRewritten)
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) && err != nil {
			return err
		} else if err != nil && isRewritten {
			j.note(fmt.Sprintf("%s cannot be written, so this call's options are not saved for an upgrade", j.opts.Directory))
		}
	}
	j.sayUpToDate(old.Version)
	return nil
}

// tidy deletes the temporary files of killed runs. If isRewritten, it also
// stores recipe in the receipt, so that an upgrade repeats this call. It fails
// if the receipt is no longer the one that was compared.
func (j *job) tidy(ctx context.Context, compared *install.Receipt, recipe install.Recipe, isRewritten bool) error {
	in, err := j.dir.Open(ctx, j.destination.InstallOptions())
	if err != nil {
		return err
	}
	defer in.Close(install.KeepAll)
	switch {
	case in.Receipt != compared:
		return fault.Failed("another run has changed %s meanwhile", j.opts.Directory).WithHint("run again")
	case isRewritten:
		return in.Rewrite(recipe)
	}
	return nil
}

func (r *Report) describeInstall(receipt *install.Receipt) {
	r.Source, r.Version = receipt.Source, receipt.Version
	r.UpToDate, r.InputSHA256, r.Kept = true, receipt.SHA256, tally(receipt.Files)
	r.OutputBytes, r.OutputEntries = r.Kept.Bytes, r.Kept.Entries
}
