package install

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Proof looks at the staged files, which locate finds, and may refuse them.
type Proof func(next *Receipt, locate func(name string) string) error

// Commit makes the staged tree the install, if it passes prove, which may be nil.
func (in *Install) Commit(ctx context.Context, recipe Recipe, prove Proof) (archive.Result, error) {
	result, err := in.Stage.Commit()
	if err != nil {
		return result, err
	}
	recipe.Indexes = in.listIndexes()
	if in.old != nil && !in.IsBundle {
		recipe.Previous = in.old.Previous
		if in.old.Version != recipe.Version {
			recipe.Previous = in.old.Version
		}
	}
	return result, fault.Writing(in.Dir, in.commit(ctx, recipe, result.Files, prove))
}

func (in *Install) commit(ctx context.Context, recipe Recipe, files []archive.Unpacked, prove Proof) (err error) {
	for _, f := range files {
		if f.Kind == archive.Directory && f.Mode&0o700 != 0o700 {
			_ = os.Chmod(in.staged(f.Path), f.Mode|0o700) // until its files have moved
		}
	}
	if files, err = in.hoist(slices.Clone(files)); err != nil {
		return err
	}
	if files, err = in.dropStagedReceipt(files); err != nil {
		return err
	}
	reused, err := in.settleReused(files)
	if err != nil {
		return err
	}
	next := &Receipt{Recipe: recipe, Files: in.listFiles(files, reused)}
	locate := func(name string) string {
		if reused[name] {
			return in.disk(name)
		}
		return in.staged(name)
	}
	if prove != nil {
		if err := prove(next, locate); err != nil {
			return err
		}
	}
	if in.existed {
		return in.commitInto(ctx, next, reused)
	}
	return in.commitWhole(next)
}

func (in *Install) listFiles(unpacked []archive.Unpacked, reused map[string]bool) []File {
	types := map[archive.Kind]Type{archive.File: Regular, archive.Directory: Directory, archive.Symlink: Symlink}
	files := make([]File, len(unpacked))
	for i, f := range unpacked {
		files[i] = File{Path: Name(f.Path), Type: types[f.Kind], Mode: f.Mode, Size: f.Size, CRC32: f.CRC32, Link: Name(f.Link)}
		if reused[f.Path] || in.old != nil && f.Kind == archive.Directory && !f.ModTime.IsZero() {
			files[i].ModTime = new(f.ModTime.UnixNano())
		}
	}
	return files
}

// settleReused returns the names of the files that are at their place already. Any other
// that was left where it is gets a copy in the stage.
func (in *Install) settleReused(files []archive.Unpacked) (map[string]bool, error) {
	reused := map[string]bool{}
	for _, f := range files {
		if f.StaysAt == in.disk(f.Path) {
			reused[f.Path] = true
		} else if f.StaysAt != "" {
			if err := copyFile(f, in.staged(f.Path)); err != nil {
				return nil, err
			}
		}
	}
	return reused, nil
}

func copyFile(f archive.Unpacked, to string) error {
	source, err := os.Open(f.StaysAt)
	if err != nil {
		return err
	}
	defer source.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	sum := crc32.NewIEEE()
	_, err = io.Copy(io.MultiWriter(out, sum), source)
	if err := cmp.Or(err, out.Close()); err != nil {
		return err
	}
	if sum.Sum32() != f.CRC32 {
		return ChangedMeanwhile(f.StaysAt)
	}
	setModeAndTime(to, f.Mode, f.ModTime)
	return nil
}

// ChangedMeanwhile is the error for a file that was to be reused, and no longer can be.
func ChangedMeanwhile(path string) error {
	return fault.Failed("%s was changed during the run", path).WithHint("run again")
}

// hoist replaces the stage with the wrapper directory in it, if that is all it holds.
func (in *Install) hoist(files []archive.Unpacked) ([]archive.Unpacked, error) {
	if !in.StripWrapper || len(files) == 0 || files[0].Kind != archive.Directory || !rules.IsWrapper(files[0].Path) {
		return files, nil
	}
	wrapper, inside := files[0].Path, files[1:]
	if slices.ContainsFunc(inside, func(f archive.Unpacked) bool { return !strings.HasPrefix(f.Path, wrapper+"/") }) {
		return files, nil
	}
	for i := range inside {
		inside[i].Path = inside[i].Path[len(wrapper)+1:]
	}
	staged, outer := in.workspace.Path(stageName), in.workspace.Path("wrapper")
	if err := os.Rename(staged, outer); err != nil {
		return nil, err
	}
	return inside, os.Rename(filepath.Join(outer, wrapper), staged)
}

// dropStagedReceipt removes a receipt that came with the archive. It is of
// another tree, and would pass for ours.
func (in *Install) dropStagedReceipt(files []archive.Unpacked) ([]archive.Unpacked, error) {
	count := len(files)
	files = slices.DeleteFunc(files, func(f archive.Unpacked) bool {
		top, _, _ := strings.Cut(f.Path, "/")
		return strings.EqualFold(top, OwnDir)
	})
	if len(files) == count {
		return files, nil
	}
	in.Warn("the archive's own " + OwnDir + " was left out: this install has its own receipt")
	entries, err := os.ReadDir(in.staged(""))
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), OwnDir) {
			err = errors.Join(err, osfile.RemoveTree(in.staged(entry.Name())))
		}
	}
	return files, err
}

func (in *Install) staged(name string) string {
	return filepath.Join(in.workspace.Path(stageName), filepath.FromSlash(name))
}

// commitWhole makes a directory that did not exist.
func (in *Install) commitWhole(next *Receipt) error {
	if err := os.Mkdir(in.staged(OwnDir), 0o777); err != nil {
		return err
	}
	if err := writeReceipt(in.staged(ReceiptPath), next); err != nil {
		return err
	}
	in.settleIndexes(in.staged(""), next)
	for _, f := range slices.Backward(next.Files) { // inner ones first, while they can be reached
		if f.Type == Directory && f.Mode&0o700 != 0o700 {
			_ = os.Chmod(in.staged(string(f.Path)), f.Mode) // not every file system has modes
		}
	}
	in.old = next
	err := os.Rename(in.staged(""), in.path)
	if errors.Is(err, fs.ErrExist) {
		return fault.Failed("%s was created by something else during the run", in.Dir).WithHint("run again")
	}
	return err
}

// commitInto changes a directory that exists.
func (in *Install) commitInto(ctx context.Context, next *Receipt, reused map[string]bool) error {
	in.noteUserModes(next)
	plan, err := in.planSwitch(ctx, next, in.manners())
	if err != nil {
		return err
	}
	if err := in.checkReused(next, reused, plan); err != nil {
		return err
	}
	in.settleFiles(next, plan)
	draft := in.workspace.Path(journalName + ".draft")
	if err := writeReceipt(draft, next); err != nil {
		return err
	}
	if plan.replaces {
		// What is about to go is safe on disk, so its successor must be too.
		if err := syncTree(in.workspace.Path("")); err != nil {
			return err
		}
	}
	if err := os.Rename(draft, in.workspace.Path(journalName)); err != nil {
		return err
	}
	if err := in.switchTo(next, plan, true); err != nil {
		return err
	}
	in.settleIndexes(in.path, next)
	return nil
}

// checkReused makes sure that no reused file has changed since it was read.
func (in *Install) checkReused(next *Receipt, reused map[string]bool, p *switchPlan) error {
	for name := range reused {
		before, after := in.old.Find(name), next.Find(name)
		if p.differences[name] == nil && before.Size == after.Size && before.CRC32 == after.CRC32 {
			continue
		}
		if err := after.Compare(in.disk(name)); err != nil && !errors.Is(err, ErrMode) {
			return ChangedMeanwhile(filepath.Join(in.Dir, name))
		}
	}
	return nil
}

// Rewrite gives the install another recipe, for a run that would leave its files as they are.
func (in *Install) Rewrite(ctx context.Context, recipe Recipe) error {
	f, err := osfile.Create(ctx, in.disk(ReceiptPath))
	if err != nil {
		return err
	}
	defer f.Close()
	if err := (&Receipt{Recipe: recipe, Files: in.old.Files}).Encode(f); err != nil {
		return err
	}
	return f.Commit()
}

func writeReceipt(path string, r *Receipt) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	return cmp.Or(r.Encode(f), f.Close())
}
