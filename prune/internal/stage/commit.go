package stage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
)

// A Proof checks the next install before it is committed, and returns an error
// to refuse it. locate gives the current path on disk of each file.
type Proof func(next *receipt.Receipt, locate func(name string) string) error

// commitStage makes the staged tree the install, if it passes prove, which may be nil. It returns the
// size of the files. The State then has the new Receipt.
func (tx *Transaction) commitStage(
	ctx context.Context, recipe receipt.Recipe, index tarballIndex, prove Proof,
) (size int64, err error) {
	result, err := tx.unpacker.Commit()
	if err != nil {
		return 0, err
	}
	if tx.Receipt != nil && !tx.IsBundle {
		recipe.Previous = tx.Receipt.Previous
		if tx.Receipt.Version != recipe.Version {
			recipe.Previous = tx.Receipt.Version
		}
	}
	return result.Size, fault.Writing(tx.Dir, tx.commit(ctx, recipe, result.Files, index, prove))
}

func (tx *Transaction) commit(
	ctx context.Context, recipe receipt.Recipe, files []archive.Unpacked, index tarballIndex, prove Proof,
) (err error) {
	for _, f := range files {
		if f.Kind == archive.Directory && f.Mode&0o700 != 0o700 {
			_ = os.Chmod(tx.staged(f.Path), f.Mode|0o700) // keep it accessible until its files have moved
		}
	}
	if files, err = tx.stripWrapper(files); err != nil {
		return err
	}
	if files, err = tx.dropStagedReceipt(files); err != nil {
		return err
	}
	staying, err := tx.placeReused(ctx, files)
	if err != nil {
		return err
	}
	next := &receipt.Receipt{Recipe: recipe, Files: listFiles(files)}
	next.HasAttributes = holdsAttributes(tx.workspace.Path("probe"))
	if prove != nil {
		locate := func(name string) string {
			if i, _ := next.IndexOf(name); files[i].IsAdopted {
				return tx.disk(name)
			}
			return tx.staged(name)
		}
		if err := prove(next, locate); err != nil {
			return err
		}
	}
	if tx.existed {
		return tx.commitInto(ctx, next, index, staying)
	}
	return tx.commitWhole(next, index)
}

func listFiles(unpacked []archive.Unpacked) []receipt.File {
	types := [...]receipt.Type{
		archive.File: receipt.Regular, archive.Directory: receipt.Directory, archive.Symlink: receipt.Symlink,
	}
	files, times := make([]receipt.File, len(unpacked)), make([]int64, len(unpacked))
	for i, f := range unpacked {
		files[i] = receipt.File{
			Path: receipt.Name(f.Path), Type: types[f.Kind], Mode: f.Mode, Size: f.Size, CRC32: f.CRC32,
			Link: receipt.Name(f.Link), SameFileAs: receipt.Name(f.SameFileAs),
		}
		if f.Kind != archive.Symlink && !f.ModTime.IsZero() {
			times[i] = f.ModTime.UnixNano()
			files[i].ModTime = &times[i]
		}
	}
	return files
}

// holdsAttributes creates a test file at path to see whether the file system
// keeps modes, times and hard links. FAT, Windows and some network shares do
// not.
func holdsAttributes(path string) bool {
	const mode, modTime = 0o751, 1_000_000_001 * time.Second
	err := errors.Join(
		os.WriteFile(path, nil, 0o600),
		osfile.SetAttributes(path, mode, time.Unix(0, int64(modTime))),
		os.Link(path, path+".link"),
	)
	found := receipt.Stat(path)
	return err == nil && found.HasAttributes(mode, int64(modTime)) && found.Mode == mode && found.Names == 2
}

// dropStagedReceipt removes a receipt that came with the archive. That receipt
// describes another tree, and would be mistaken for this install's.
func (tx *Transaction) dropStagedReceipt(files []archive.Unpacked) ([]archive.Unpacked, error) {
	count := len(files)
	files = slices.DeleteFunc(files, func(f archive.Unpacked) bool {
		top, _, _ := strings.Cut(f.Path, "/")
		return strings.EqualFold(top, receipt.OwnDir)
	})
	if len(files) == count {
		return files, nil
	}
	tx.Warn("the archive's own " + receipt.OwnDir + " was left out: this install has its own receipt")
	entries, err := os.ReadDir(tx.staged(""))
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), receipt.OwnDir) {
			err = errors.Join(err, osfile.RemoveTree(tx.staged(entry.Name())))
		}
	}
	return files, err
}

// commitWhole commits to a directory that does not exist yet, by renaming the
// stage.
func (tx *Transaction) commitWhole(next *receipt.Receipt, index tarballIndex) error {
	if err := tx.workspace.Clear(stageName, indexName, downloadName); err != nil {
		return err
	}
	if err := os.Mkdir(tx.staged(receipt.OwnDir), 0o755); err != nil {
		return err
	}
	next.Indexes = tx.storeIndex(tx.staged(""), index)
	if err := osfile.Replace(tx.staged(receipt.Path), false, next.Encode); err != nil {
		return err
	}
	for _, f := range slices.Backward(next.Files) { // innermost first, while their parents are still accessible
		if f.Type == receipt.Directory && f.Mode&0o700 != 0o700 {
			_ = os.Chmod(tx.staged(string(f.Path)), f.Mode) // not every file system has modes
		}
	}
	err := tx.change(func() error { return osfile.Rename(tx.staged(""), tx.path) })
	if errors.Is(err, fs.ErrExist) {
		return fault.Failed("%s was created by something else during the run", tx.Dir).WithHint("run again")
	} else if err != nil {
		return err
	}
	tx.accept(next)
	return nil
}

// commitInto commits to a directory that already exists. Flushing the stage can
// take minutes, so it is done before the last check of the old files for
// changes.
func (tx *Transaction) commitInto(
	ctx context.Context, next *receipt.Receipt, index tarballIndex, staying []reusedFile,
) error {
	next.Indexes = tx.storeIndex(tx.path, index)
	mustFlush := (tx.Receipt != nil || tx.Merging != NoMerge) && !tx.Hooks.SkipsFlush
	err := tx.change(func() error {
		if !mustFlush {
			return nil
		}
		return syncTree(tx.staged("")) // the old files are safe on disk, so their replacements must be too
	})
	if err != nil {
		return err
	}
	if err := tx.Survey.update(ctx); err != nil {
		return err
	}
	if err := tx.checkStaying(staying); err != nil {
		return err
	}
	tx.noteUserModes(next)
	plan, err := tx.planSwitch(next, tx.Merging)
	if err != nil {
		return err
	}
	tx.finalizeFileList(next, plan)
	writeJournal := func() error {
		return osfile.Replace(tx.workspace.Path(receipt.JournalName), mustFlush, next.Encode)
	}
	if err := tx.change(writeJournal); err != nil {
		return err
	}
	return tx.switchTo(next, plan)
}

// change makes one change to the disk, unless a test's hook fails it.
func (tx *Transaction) change(do func() error) error {
	if tx.Hooks.BeforeChange != nil {
		if err := tx.Hooks.BeforeChange(); err != nil {
			return err
		}
	}
	return do()
}

// accept updates the State after the receipt r has been committed.
func (s *State) accept(r *receipt.Receipt) {
	s.Receipt, s.Journal, s.Download, s.Survey = r, nil, nil, newSurvey(s.path, r)
	s.receiptStatus, s.receiptErr = receipt.Stat(s.disk(receipt.Path)).Status, nil
}

// Rewrite replaces the recipe in the install's receipt, and changes no other
// file.
func (tx *Transaction) Rewrite(recipe receipt.Recipe) error {
	next := &receipt.Receipt{Recipe: recipe, Files: tx.Receipt.Files}
	draft := tx.workspace.Path("receipt.json")
	if err := osfile.Replace(draft, !tx.Hooks.SkipsFlush, next.Encode); err != nil {
		return fault.Writing(tx.Dir, err)
	}
	return fault.Writing(tx.Dir, osfile.Rename(draft, tx.disk(receipt.Path)))
}
