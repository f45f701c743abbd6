// Package install puts a tree into a directory, all or nothing, and never at the
// cost of a user's file.
//
// The tree is unpacked into a stage. A directory that does not exist yet is then
// made by one rename. For one that does, the commit is a journal: once the new
// receipt lies in the workspace, the files are moved in, by this run or else by
// the next (switch.go). All that could stop the moves is looked for first (plan.go),
// and a move that fails all the same is rolled back.
package install

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// The names in a workspace.
const (
	stageName   = "stage"
	journalName = "next.json" // as in JournalPath
)

// Options says where and how to install.
type Options struct {
	Dir          string
	Merge        bool // the directory may hold other things
	StripWrapper bool
	IsBundle     bool
	Threads      int
	MaxSize      int64
	Warn         func(string)
}

// An Install is one run's hold on a directory. It must be closed.
type Install struct {
	Stage *archive.DirectoryWriter // takes the entries
	Options
	path      string // Dir, absolute
	existed   bool
	made      []string // directories to remove if they stay empty, innermost first
	workspace *osfile.Workspace
	old       *Receipt

	beforeChange func() error // lets a test fail a step of the switch
}

// Open claims a directory, and completes or clears what a killed run left there.
func Open(ctx context.Context, opts Options) (*Install, error) {
	in := &Install{Options: opts}
	if err := in.open(ctx); err != nil {
		in.Close()
		return nil, fault.Writing(in.Dir, err)
	}
	return in, nil
}

func (in *Install) open(ctx context.Context) (err error) {
	if err := in.claim(); err != nil {
		return err
	}
	if in.existed {
		if err := in.takeOver(ctx); err != nil {
			return err
		}
	}
	if err := in.workspace.Clear(); err != nil {
		return err
	}
	in.Stage, err = archive.CreateDirectory(ctx, in.staged(""), archive.DirectoryOptions{Threads: in.Threads, MaxSize: in.MaxSize, OnWarning: in.Warn})
	return err
}

func (in *Install) claim() (err error) {
	if in.path, err = osfile.Absolute(in.Dir); err != nil {
		return err
	}
	info, err := os.Stat(in.path)
	_, notEvenLink := os.Lstat(in.path)
	switch {
	case err == nil && info.IsDir():
		in.existed = true
		return in.claimInside()
	case notEvenLink == nil:
		return fault.Usage("%s is not a directory", in.Dir).WithHint("choose another place; to write an archive, use -o")
	}
	for dir := filepath.Dir(in.path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		in.made = append(in.made, dir)
	}
	if err = os.MkdirAll(filepath.Dir(in.path), 0o777); err == nil {
		in.workspace, err = osfile.Claim(osfile.Beside(in.path), in.Dir)
	}
	return err
}

// claimInside stages within the directory, which may be a mount point or have a
// read-only parent.
func (in *Install) claimInside() error {
	if _, err := os.Lstat(osfile.Beside(in.path)); err == nil {
		// From a run that began before the directory existed.
		earlier, err := osfile.Claim(osfile.Beside(in.path), in.Dir)
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		} else if err == nil {
			earlier.Discard()
		}
	}
	own := filepath.Join(in.path, OwnDir)
	info, err := os.Lstat(own)
	switch {
	case err == nil && !info.IsDir():
		return fault.Usage("%s is not a directory", own).WithHint("move it away")
	case err != nil:
		// Before anything is written, so that a refusal leaves no trace.
		if err := in.checkVacant(); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(own, 0o777); err != nil {
		return err
	}
	in.made = []string{own}
	in.workspace, err = osfile.Claim(filepath.Dir(in.disk(JournalPath)), in.Dir)
	return err
}

// takeOver finds out what of the directory is ours.
func (in *Install) takeOver(ctx context.Context) error {
	if err := in.recoverReceipt(ctx); err != nil {
		return err
	}
	if in.old == nil {
		return in.checkVacant()
	}
	if wasBundle := in.old.Source == BundleSource; wasBundle != in.IsBundle && !in.Merge {
		return fault.Usage("%s holds %s, which this would remove", in.Dir, map[bool]string{true: "a bundle", false: "an install of ROCm"}[wasBundle]).
			WithHint("choose another directory")
	}
	return nil
}

// recoverReceipt reads the receipt, after completing an update that was cut off.
func (in *Install) recoverReceipt(ctx context.Context) (err error) {
	if in.old, err = LoadReceipt(in.path, ReceiptPath); err != nil {
		if !in.Merge {
			return fault.Usage("%w", err).WithHint("without it, your files cannot be told from ours; add --merge, or remove the directory")
		}
		in.Warn(err.Error())
	}
	next, err := LoadReceipt(in.workspace.Path(""), journalName)
	if err != nil {
		return fault.Failed("%w", err).WithHint("remove %s and run again with --merge", in.workspace.Path(""))
	}
	if next == nil {
		return nil
	}
	return in.complete(ctx, next)
}

// Old returns the receipt of the install that is there, or nil.
func (in *Install) Old() *Receipt { return in.old }

func (in *Install) checkVacant() error {
	entries, err := os.ReadDir(in.path)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == OwnDir || e.Name() == "lost+found" })
	if len(entries) > 0 && !in.Merge {
		return fault.Usage("%s is not empty, and is not an install of rocm-prune: it holds %s", in.Dir, entries[0].Name()).
			WithHint("choose a new or empty directory, or add --merge to unpack among its files")
	}
	return err
}

// Current returns the receipt of the install that is there, if that was made from
// the same source with the same options and is intact. Otherwise it returns nil.
func (in *Install) Current(ctx context.Context, want Origin) *Receipt {
	old := in.old
	if old == nil || old.Source != want.Source || !old.Options.Equal(want.Options) || want.SHA256 != "" && old.SHA256 != want.SHA256 {
		return nil
	}
	differences, err := CompareAll(ctx, old.Files, Content, in.disk)
	if err != nil || errors.Join(differences...) != nil {
		return nil
	}
	return old
}

func (in *Install) disk(name string) string { return filepath.Join(in.path, filepath.FromSlash(name)) }

// Close drops the stage, unless the next run has to complete a commit from it.
func (in *Install) Close() {
	if in.Stage != nil {
		in.Stage.Close()
	}
	if in.workspace != nil {
		if _, err := os.Lstat(in.workspace.Path(journalName)); err != nil {
			_ = in.workspace.Clear() // the next run tries again
		}
		in.workspace.Release()
	}
	for _, dir := range in.made {
		_ = os.Remove(dir) // fails if it holds the result
	}
}
