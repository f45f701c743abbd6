package install

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Proof checks the next install before it is committed, and returns an error
// to refuse it. locate gives the current path on disk of each file.
type Proof func(next *Receipt, locate func(name string) string) error

// Commit makes the staged tree the install, if it passes prove, which may be nil. It returns the
// size of the files. The State then has the new Receipt.
func (in *Install) Commit(ctx context.Context, recipe Recipe, index TarballIndex, prove Proof) (size int64, err error) {
	result, err := in.Stage.Commit()
	if err != nil {
		return 0, err
	}
	if in.Receipt != nil && !in.IsBundle {
		recipe.Previous = in.Receipt.Previous
		if in.Receipt.Version != recipe.Version {
			recipe.Previous = in.Receipt.Version
		}
	}
	return result.Size, fault.Writing(in.Dir, in.commit(ctx, recipe, result.Files, index, prove))
}

func (in *Install) commit(ctx context.Context, recipe Recipe, files []archive.Unpacked, index TarballIndex, prove Proof) (err error) {
	for _, f := range files {
		if f.Kind == archive.Directory && f.Mode&0o700 != 0o700 {
			_ = os.Chmod(in.staged(f.Path), f.Mode|0o700) // keep it accessible until its files have moved
		}
	}
	if files, err = in.stripWrapper(files); err != nil {
		return err
	}
	if files, err = in.dropStagedReceipt(files); err != nil {
		return err
	}
	staying, err := in.placeReused(ctx, files)
	if err != nil {
		return err
	}
	next := &Receipt{Recipe: recipe, Files: listFiles(files)}
	next.HasAttributes = holdsAttributes(in.workspace.Path("probe"))
	if prove != nil {
		locate := func(name string) string {
			if i, _ := next.indexOf(name); files[i].IsAdopted {
				return in.disk(name)
			}
			return in.staged(name)
		}
		if err := prove(next, locate); err != nil {
			return err
		}
	}
	if in.existed {
		return in.commitInto(ctx, next, index, staying)
	}
	return in.commitWhole(next, index)
}

func listFiles(unpacked []archive.Unpacked) []File {
	types := [...]Type{archive.File: Regular, archive.Directory: Directory, archive.Symlink: Symlink}
	files, times := make([]File, len(unpacked)), make([]int64, len(unpacked))
	for i, f := range unpacked {
		files[i] = File{Path: Name(f.Path), Type: types[f.Kind], Mode: f.Mode, Size: f.Size, CRC32: f.CRC32, Link: Name(f.Link), SameFileAs: Name(f.SameFileAs)}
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
	err := errors.Join(os.WriteFile(path, nil, 0o600), osfile.SetAttributes(path, mode, time.Unix(0, int64(modTime))), os.Link(path, path+".link"))
	found := stat(path)
	return err == nil && found.hasAttributes(mode, int64(modTime)) && found.Mode == mode && found.Names == 2
}

// findWrapper returns the directory around ROCm, with its slash, or "" if there
// is none, or if stripping it would lose a file.
func findWrapper(files []archive.Unpacked) string {
	first := slices.IndexFunc(files, func(f archive.Unpacked) bool { return f.Kind != archive.Directory && f.Kind != archive.Symlink })
	if first < 0 {
		return ""
	}
	for _, wrapper := range rules.WrappersOf(files[first].Path) {
		wouldBeLost := func(f archive.Unpacked) bool {
			isAbove := strings.HasPrefix(wrapper, f.Path+"/")
			return !strings.HasPrefix(f.Path, wrapper) && !isAbove && !isLinkBesideCore(f, wrapper)
		}
		if !slices.ContainsFunc(files, wouldBeLost) {
			return wrapper
		}
	}
	return ""
}

// isLinkBesideCore reports whether f is one of the links, such as rocm/lib, that
// only lead into a wrapper such as rocm/core-10.2/.
func isLinkBesideCore(f archive.Unpacked, wrapper string) bool {
	parent, name := path.Split(strings.TrimSuffix(wrapper, "/"))
	dir, _ := path.Split(f.Path)
	return f.Kind == archive.Symlink && dir == parent && strings.HasPrefix(name, "core-")
}

// stripWrapper makes the wrapper directory the new stage, if the stage holds
// nothing else.
func (in *Install) stripWrapper(files []archive.Unpacked) ([]archive.Unpacked, error) {
	wrapper := findWrapper(files)
	if !in.StripWrapper || wrapper == "" {
		return files, nil
	}
	inside := slices.DeleteFunc(files, func(f archive.Unpacked) bool { return !strings.HasPrefix(f.Path, wrapper) })
	for i := range inside {
		inside[i].Path, inside[i].SameFileAs = inside[i].Path[len(wrapper):], strings.TrimPrefix(inside[i].SameFileAs, wrapper)
	}
	outer, err := in.retireStage() // park it among the spares, so that a kill between the two renames loses no download
	if err != nil {
		return nil, err
	}
	return inside, osfile.Rename(filepath.Join(outer, wrapper), in.staged(""))
}

// dropStagedReceipt removes a receipt that came with the archive. That receipt
// describes another tree, and would be mistaken for this install's.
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

// commitWhole commits to a directory that does not exist yet, by renaming the
// stage.
func (in *Install) commitWhole(next *Receipt, index TarballIndex) error {
	if err := errors.Join(in.workspace.Clear(stageName, indexName, downloadName), os.Mkdir(in.staged(OwnDir), 0o755)); err != nil {
		return err
	}
	next.Indexes = in.storeIndex(in.staged(""), index)
	if err := osfile.Replace(in.staged(ReceiptPath), false, next.Encode); err != nil {
		return err
	}
	for _, f := range slices.Backward(next.Files) { // innermost first, while their parents are still accessible
		if f.Type == Directory && f.Mode&0o700 != 0o700 {
			_ = os.Chmod(in.staged(string(f.Path)), f.Mode) // not every file system has modes
		}
	}
	err := in.change(func() error { return osfile.Rename(in.staged(""), in.path) })
	if errors.Is(err, fs.ErrExist) {
		return fault.Failed("%s was created by something else during the run", in.Dir).WithHint("run again")
	} else if err != nil {
		return err
	}
	in.accept(next)
	return nil
}

// commitInto commits to a directory that already exists. Flushing the stage can
// take minutes, so it is done before the last check of the old files for
// changes.
func (in *Install) commitInto(ctx context.Context, next *Receipt, index TarballIndex, staying []reusedFile) error {
	next.Indexes = in.storeIndex(in.path, index)
	mustFlush := (in.Receipt != nil || in.Merge) && !in.hooks.SkipsFlush
	err := in.change(func() error {
		if !mustFlush {
			return nil
		}
		return syncTree(in.staged("")) // the old files are safe on disk, so their replacements must be too
	})
	if err != nil {
		return err
	}
	if err := in.Survey.update(ctx); err != nil {
		return err
	}
	if err := in.checkStaying(staying); err != nil {
		return err
	}
	in.noteUserModes(next)
	plan, err := in.planSwitch(next, in.Options)
	if err != nil {
		return err
	}
	in.finalizeFileList(next, plan)
	if err := in.change(func() error { return osfile.Replace(in.workspace.Path(journalName), mustFlush, next.Encode) }); err != nil {
		return err
	}
	return in.switchTo(next, plan)
}

// change makes one change to the disk, unless a test's hook fails it.
func (in *Install) change(do func() error) error {
	if in.hooks.BeforeChange != nil {
		if err := in.hooks.BeforeChange(); err != nil {
			return err
		}
	}
	return do()
}

// accept updates the State after the receipt r has been committed.
func (s *State) accept(r *Receipt) {
	s.Receipt, s.Journal, s.Download, s.Survey = r, nil, nil, newSurvey(s.path, r)
	s.receiptStatus, s.receiptErr = stat(s.disk(ReceiptPath)).Status, nil
}

// Rewrite replaces the recipe in the install's receipt, and changes no other
// file.
func (in *Install) Rewrite(recipe Recipe) error {
	next := &Receipt{Recipe: recipe, Files: in.Receipt.Files}
	draft := in.workspace.Path("receipt.json")
	if err := osfile.Replace(draft, !in.hooks.SkipsFlush, next.Encode); err != nil {
		return fault.Writing(in.Dir, err)
	}
	return fault.Writing(in.Dir, osfile.Rename(draft, in.disk(ReceiptPath)))
}
