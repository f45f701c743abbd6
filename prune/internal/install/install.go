// Package install puts a tree into a directory. An install is all or nothing,
// and never loses a user's file.
//
// Start with [Inspect], which tells what a directory holds, and [State.Open],
// which locks it. The tree is unpacked into a stage. If the directory does not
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
package install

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
)

// The names in a workspace.
const (
	stageName    = "stage"
	journalName  = "next.json"
	downloadName = "download.json" // the recipe of the run that is filling the stage
	indexName    = "index"         // the index of that run's tarball, as far as it has been read
	spareName    = "spare"         // the files that earlier runs have staged
)

// Options says how to install.
type Options struct {
	// Merge lets the directory hold other files, and replaces those that are in
	// the way. It also keeps the files of an earlier install.
	Merge bool

	// IsUpgrade changes Merge: files that are in the way are saved before they
	// are replaced, and the earlier install's files are removed.
	IsUpgrade bool

	StripWrapper bool
	IsBundle     bool
	Threads      int
	MaxSize      int64
	Warn         func(string)
}

// KeepsOldFiles reports whether the install only adds to what its directory holds.
func (o Options) KeepsOldFiles() bool { return o.Merge && !o.IsUpgrade }

// An Install is one run's lock on a directory, with its stage. It must be closed.
type Install struct {
	*State
	Options
	Stage *archive.DirectoryWriter // takes the entries

	hooks     Hooks
	existed   bool     // the directory already existed, so the workspace is inside it
	made      []string // directories to remove if they stay empty, innermost first
	workspace *osfile.Workspace
	log       indexLog
	examiner  examiner // for single files that the Survey does not cover
}

// Open locks the directory, completes an interrupted update, and starts an empty stage. It brings
// the State up to date. The files of a stopped download stay, as spares.
func (s *State) Open(ctx context.Context, opts Options) (*Install, error) {
	in := &Install{State: s, Options: opts, hooks: HooksOf(ctx)}
	if err := in.open(ctx); err != nil {
		in.Close(KeepAll)
		return nil, fault.Writing(in.Dir, err)
	}
	return in, nil
}

// CompleteUpdate completes an interrupted update, and installs nothing new.
func (s *State) CompleteUpdate(ctx context.Context, opts Options) error {
	in, err := s.Open(ctx, opts)
	if err == nil {
		in.Close(KeepAll)
	}
	return err
}

func (in *Install) open(ctx context.Context) error {
	// Check before anything is written, so that a refused directory is left
	// untouched.
	if err := in.CheckUsable(in.Options); err != nil {
		return err
	}
	if err := in.lock(); err != nil {
		return err
	}
	in.workspace.WarnIfUnlocked(in.Warn)
	in.refresh() // another run may have ended since the inspection
	if err := in.CheckUsable(in.Options); err != nil {
		return err
	}
	if in.receiptErr != nil {
		in.Warn(in.receiptErr.Error())
	}
	if in.Journal != nil {
		if err := in.completeUpdate(ctx); err != nil {
			return err
		}
	}
	if err := in.startStage(); err != nil {
		return err
	}
	in.log.path = in.workspace.Path(indexName)
	in.Stage = archive.NewDirectoryWriter(ctx, in.staged(""), archive.DirectoryOptions{
		Threads: in.Threads, MaxSize: in.MaxSize, OnWarning: in.Warn,
	})
	return nil
}

// lock claims the workspace: inside the directory if it exists, and otherwise
// beside it.
func (in *Install) lock() (err error) {
	if exists(in.path) {
		return in.lockInside()
	}
	for dir := filepath.Dir(in.path); !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		in.made = append(in.made, dir)
	}
	if err := os.MkdirAll(filepath.Dir(in.path), 0o755); err != nil {
		return err
	}
	in.workspace, err = osfile.Claim(osfile.Beside(in.path), in.Dir)
	if errors.Is(err, fs.ErrPermission) && os.Mkdir(in.path, 0o755) == nil { // the workspace beside it belongs to another user
		in.made = append(in.made, in.path)
		return in.lockInside()
	}
	return err
}

// lockInside stages within the directory, which may be a mount point or have a read-only parent.
func (in *Install) lockInside() error {
	if err := os.MkdirAll(in.disk(OwnDir), 0o755); err != nil {
		return err
	}
	in.existed, in.made = true, append([]string{in.disk(OwnDir)}, in.made...)
	workspace, err := osfile.Claim(in.disk(workPath), in.Dir)
	if errors.Is(err, fs.ErrPermission) && exists(in.disk(workPath)) {
		return fault.Failed("%w", err).WithHint("another user's run has left %s; make it yours with: sudo chown -R $(id -u) %[1]s", text.ShellWord(in.disk(workPath)))
	} else if err != nil {
		return err
	}
	if err := in.takeDownloadFromBeside(workspace); err != nil {
		workspace.Release()
		return err
	}
	in.workspace = workspace
	return nil
}

func (in *Install) staged(name string) string { return joinPath(in.workspace.Path(stageName), name) }

// A Keep says which parts of a download are kept for the next run.
type Keep int

// The choices. After a commit there is no download, whichever is given.
const (
	KeepNothing Keep = iota
	KeepIndex        // keep the index, but none of the files
	KeepAll
)

// Close cleans the workspace and unlocks the directory. If an update is half
// done, the workspace is left untouched, so that the next run can complete the
// update.
func (in *Install) Close(keep Keep) {
	if in.Stage != nil {
		in.Stage.Close()
	}
	in.log.close()
	if in.workspace != nil {
		if !exists(in.workspace.Path(journalName)) {
			in.clearWorkspace(keep)
			in.removeUnlistedIndexes()
		}
		in.workspace.Release()
	}
	for _, dir := range in.made {
		_ = os.Remove(dir) // fails, as it should, if dir holds the result
	}
}
