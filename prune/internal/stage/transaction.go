// Package stage puts a tree into a directory. An install is all or nothing,
// and never loses a user's file.
//
// Start with [Inspect], which tells what a directory holds, and [State.NewWriter],
// which locks it and takes the entries. The tree is unpacked into a stage. If the directory does not
// exist yet, one rename of the stage creates it. If it exists, the new receipt
// is first written as a journal. Then comes the switch: the files are moved in,
// by this run or, after a kill, by the next (switch.go). Obstacles are checked
// for beforehand (plan.go), and if a move still fails, the switch is rolled
// back.
//
// A file that is already on disk need not be fetched. The [Survey] identifies
// such files by their content: the installed files, and the spares, which are
// the files of a stopped download (download.go). The commit leaves each reused
// file in place, or moves or copies it into the stage (reuse.go).
package stage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
)

// The names in a workspace.
const (
	stageName    = "stage"
	downloadName = "download.json" // the recipe of the run that is filling the stage
	indexName    = "index"         // the index of that run's tarball, as far as it has been read
	spareName    = "spare"         // the files that earlier runs have staged
)

// Options says how to install.
type Options struct {
	Merging Merging

	StripWrapper bool
	IsBundle     bool
	Threads      int
	MaxSize      int64
	KeepsStopped bool // if the run fails, keep its download for the next run
	Note, Warn   func(string)
	Hooks        Hooks
}

// A Merging says what becomes of the files that a directory already holds.
type Merging int

// The ways to merge.
const (
	// NoMerge refuses a directory that is neither empty nor an install, and a user's file that is in the
	// way. The files of the earlier install are removed.
	NoMerge Merging = iota

	// MergeAndReplace only adds to the directory, as tar does. It replaces the files that are in the way,
	// and keeps those of an earlier install.
	MergeAndReplace

	// MergeAndSave saves the files that are in the way before it replaces them. The files of the earlier
	// install are removed.
	MergeAndSave
)

// KeepsOldFiles reports whether the files of an earlier install stay.
func (m Merging) KeepsOldFiles() bool { return m == MergeAndReplace }

// A Transaction is one run's lock on a directory, with its stage. It must be closed.
type Transaction struct {
	*State
	Options
	unpacker *archive.DirectoryWriter // fills the stage

	existed   bool     // the directory already existed, so the workspace is inside it
	made      []string // directories to remove if they stay empty, innermost first
	workspace *osfile.Workspace
	log       indexLog
	examiner  receipt.Examiner // for single files that the Survey does not cover
}

// Open locks the directory, completes an interrupted update, and starts an empty stage. It brings
// the State up to date. The files of a stopped download stay, as spares.
func (s *State) Open(ctx context.Context, opts Options) (*Transaction, error) {
	tx := &Transaction{State: s, Options: opts}
	if err := tx.open(ctx); err != nil {
		tx.Close(KeepAll)
		return nil, fault.Writing(tx.Dir, err)
	}
	return tx, nil
}

// CompleteUpdate completes an interrupted update, and installs nothing new.
func (s *State) CompleteUpdate(ctx context.Context, opts Options) error {
	tx, err := s.Open(ctx, opts)
	if err == nil {
		tx.Close(KeepAll)
	}
	return err
}

func (tx *Transaction) open(ctx context.Context) error {
	// Check before anything is written, so that a refused directory is left
	// untouched.
	if err := tx.CheckUsable(tx.Options); err != nil {
		return err
	}
	if err := tx.lock(); err != nil {
		return err
	}
	tx.workspace.WarnIfUnlocked(tx.Warn)
	tx.refresh() // another run may have ended since the inspection
	if err := tx.CheckUsable(tx.Options); err != nil {
		return err
	}
	if tx.receiptErr != nil {
		tx.Warn(tx.receiptErr.Error())
	}
	if tx.Journal != nil {
		if err := tx.completeUpdate(ctx); err != nil {
			return err
		}
	}
	if err := tx.startStage(); err != nil {
		return err
	}
	tx.log.path = tx.workspace.Path(indexName)
	tx.unpacker = archive.NewDirectoryWriter(ctx, tx.staged(""), archive.DirectoryOptions{
		Threads: tx.Threads, MaxSize: tx.MaxSize, OnWarning: tx.Warn,
	})
	return nil
}

// lock claims the workspace: inside the directory if it exists, and otherwise
// beside it.
func (tx *Transaction) lock() (err error) {
	if exists(tx.path) {
		return tx.lockInside()
	}
	for dir := filepath.Dir(tx.path); !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		tx.made = append(tx.made, dir)
	}
	if err := os.MkdirAll(filepath.Dir(tx.path), 0o755); err != nil {
		return err
	}
	tx.workspace, err = osfile.Claim(osfile.Beside(tx.path), tx.Dir)
	// The workspace beside the directory may belong to another user.
	if errors.Is(err, fs.ErrPermission) && os.Mkdir(tx.path, 0o755) == nil {
		tx.made = append(tx.made, tx.path)
		return tx.lockInside()
	}
	return err
}

// lockInside stages within the directory, which may be a mount point or have a read-only parent.
func (tx *Transaction) lockInside() error {
	if err := os.MkdirAll(tx.disk(receipt.OwnDir), 0o755); err != nil {
		return err
	}
	tx.existed, tx.made = true, append([]string{tx.disk(receipt.OwnDir)}, tx.made...)
	workspace, err := osfile.Claim(tx.disk(receipt.WorkPath), tx.Dir)
	if errors.Is(err, fs.ErrPermission) && exists(tx.disk(receipt.WorkPath)) {
		return fault.Failed("%w", err).
			WithHint("another user's run has left %s; make it yours with: sudo chown -R $(id -u) %[1]s",
				text.ShellWord(tx.disk(receipt.WorkPath)))
	} else if err != nil {
		return err
	}
	if err := tx.takeDownloadFromBeside(workspace); err != nil {
		workspace.Release()
		return err
	}
	tx.workspace = workspace
	return nil
}

func (tx *Transaction) staged(name string) string {
	return joinPath(tx.workspace.Path(stageName), name)
}

// A Keep says which parts of a download are kept for the next run.
type Keep int

// The choices. After a commit there is no download, whichever is given.
const (
	KeepNothing Keep = iota
	KeepIndex        // keep the index, but none of the files
	KeepFiles        // keep the files, but not the index
	KeepAll
)

// Close cleans the workspace and unlocks the directory. If an update is half
// done, the workspace is left untouched, so that the next run can complete the
// update.
func (tx *Transaction) Close(keep Keep) {
	if tx.unpacker != nil {
		tx.unpacker.Close()
	}
	tx.log.close()
	if tx.workspace != nil {
		if !exists(tx.workspace.Path(receipt.JournalName)) {
			tx.clearWorkspace(keep)
			tx.removeUnlistedIndexes()
		}
		tx.workspace.Release()
	}
	for _, dir := range tx.made {
		_ = os.Remove(dir) // fails, as it should, if dir holds the result
	}
}
