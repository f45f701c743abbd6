// Package install puts a tree into a directory, all or nothing, and never at the
// cost of a user's file.
//
// The tree is unpacked into a stage. A directory that does not exist yet is then
// made by one rename. For one that does, the commit is a journal: once the new
// receipt lies in the workspace, the files are moved in, by this run or else by
// the next (switch.go). All that could stop the moves is looked for first (plan.go),
// and a move that fails all the same is rolled back.
//
// No file need be fetched twice. The install keeps the indexes of its last tarballs
// (indexes.go), a stopped run leaves its files and its partial index (download.go), and
// both kinds of file are offered to the next run by their content (stock.go).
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
	stageName    = "stage"
	journalName  = "next.json"
	downloadName = "download.json" // the recipe of the run that is filling the stage
	indexName    = "index"         // of its tarball, so far
	spareName    = "spare"         // the files that earlier runs have staged
)

// ErrNotEmpty is the kind of error for a directory that holds something other than an install.
var ErrNotEmpty = errors.New("the directory is not empty")

// Options says where and how to install.
type Options struct {
	Dir string

	// Merge lets the directory hold other things, and replaces those that are in the way.
	// It also leaves the files of an earlier install.
	Merge bool

	// IsUpgrade makes a Merge save what is in the way, and remove the earlier install's files.
	IsUpgrade bool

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

	keepsDownload bool      // Close leaves the stage for the next run
	log           *indexLog // nil until it is asked for
	nextIndex     *KeptIndex

	beforeChange func() error // lets a test fail a step of the switch
}

// Open claims a directory, and completes an update that was cut off there. What a
// stopped download has left stays until [Install.Begin].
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
	in.workspace.WarnIfUnlocked(in.Warn)
	in.keepsDownload = !in.IsBundle && exists(in.workspace.Path(downloadName))
	if in.existed {
		if err := in.takeOver(ctx); err != nil {
			return err
		}
	}
	if err := in.clearStage(); err != nil {
		return err
	}
	if err := os.Mkdir(in.staged(""), 0o777); err != nil {
		return err
	}
	in.Stage, err = archive.CreateDirectory(ctx, in.staged(""), archive.DirectoryOptions{
		IsStage: true, Threads: in.Threads, MaxSize: in.MaxSize, OnWarning: in.Warn,
	})
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (in *Install) claim() (err error) {
	if in.path, err = osfile.Absolute(in.Dir); err != nil {
		return err
	}
	info, err := os.Stat(in.path)
	switch {
	case err == nil && info.IsDir():
		in.existed = true
		return in.claimInside()
	case exists(in.path):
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
	own := in.disk(OwnDir)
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
	workspace, err := osfile.Claim(in.disk(workPath), in.Dir)
	if err != nil {
		return err
	}
	if err := in.takeInWorkspaceBeside(workspace); err != nil {
		workspace.Release()
		return err
	}
	in.workspace = workspace
	return nil
}

// takeInWorkspaceBeside deals with a run that began before the directory existed.
func (in *Install) takeInWorkspaceBeside(inside *osfile.Workspace) error {
	if !exists(osfile.Beside(in.path)) {
		return nil
	}
	beside, err := osfile.Claim(osfile.Beside(in.path), in.Dir)
	if errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	defer beside.Discard()
	if exists(inside.Path(downloadName)) || exists(inside.Path(journalName)) {
		return nil
	}
	for _, name := range downloadNames() {
		_ = os.Rename(beside.Path(name), inside.Path(name)) // or else it is fetched again
	}
	return nil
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
			WithHint("choose another directory").Matching(ErrNotEmpty)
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

// Old returns the receipt of the install that is there, or nil. After Commit, that is the new one.
func (in *Install) Old() *Receipt { return in.old }

func (in *Install) checkVacant() error {
	entries, err := os.ReadDir(in.path)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == OwnDir || e.Name() == "lost+found" })
	if len(entries) > 0 && !in.Merge {
		return fault.Usage("%s is not empty, and is not an install of rocm-prune: it holds %s", in.Dir, entries[0].Name()).
			WithHint("choose a new or empty directory, or add --merge to unpack among its files").Matching(ErrNotEmpty)
	}
	return err
}

// FreeSpace returns how many bytes can be staged, if the system tells.
func (in *Install) FreeSpace() (free int64, ok bool) { return osfile.FreeSpace(in.workspace.Path("")) }

func (in *Install) disk(name string) string { return filepath.Join(in.path, filepath.FromSlash(name)) }

// Close drops the stage, unless the next run has to complete a commit from it, or is to go
// on with its download.
func (in *Install) Close() {
	if in.Stage != nil {
		in.Stage.Close()
	}
	in.log.close()
	if in.workspace != nil {
		if !exists(in.workspace.Path(journalName)) {
			_ = in.workspace.Clear(in.namesToKeep()...) // the next run tries again
		}
		in.workspace.Release()
	}
	for _, dir := range in.made {
		_ = os.Remove(dir) // fails if it holds the result
	}
}
