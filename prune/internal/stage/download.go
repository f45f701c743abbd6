package stage

import (
	"cmp"
	"crypto/rand"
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

// A Download is what a stopped run has left in its workspace: its recipe, its index and its files.
//
// There is no list of completed files. The next run identifies files by their
// content hash, so a truncated or modified file is simply not reused.
type Download struct {
	Recipe receipt.Recipe
	Path   string // the workspace
}

// IndexPath returns the path of the download's index. The file may not exist.
func (d *Download) IndexPath() string { return filepath.Join(d.Path, indexName) }

// Size returns how many bytes the download takes on disk.
func (d *Download) Size() int64 { return sizeOf(d.Path) }

// Describe names the download for a message, as in "7.14.1 (2.1 GB)".
func (d *Download) Describe() string {
	return cmp.Or(d.Recipe.Version, d.Recipe.Source) + " (" + text.Size(d.Size()) + ")"
}

// Unfinished returns an error of the given kind if dir has a stopped download, and otherwise nil.
// It explains why dir lacks the files that a caller has looked for.
func Unfinished(dir string, kind error) error {
	state, err := Inspect(dir)
	if err != nil || state.Download == nil {
		return nil
	}
	return fault.New(kind, "the download of %s is unfinished", dir).WithHint(`"%s" resumes it`, state.ResumeCommand())
}

// ResumeCommand returns the command that finishes a stopped first download. A directory that holds
// other files takes --merge, which no recipe remembers.
func (s *State) ResumeCommand() string {
	if s.Receipt == nil && errors.Is(s.checkVacant(), ErrNotEmpty) {
		return text.CommandLine("install", s.Dir, "--merge")
	}
	return text.CommandLine("install", s.Dir)
}

func sizeOf(dir string) (size int64) {
	for _, path := range filesIn(dir) {
		status, _ := osfile.Lstat(path) // zero if the file has vanished
		size += status.Size
	}
	return size
}

// filesIn returns the regular files below dir. It skips unreadable directories.
func filesIn(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// workspacesOf returns the two possible workspaces of a directory: inside it,
// and beside it.
func workspacesOf(absolute string) []string {
	return []string{filepath.Join(absolute, receipt.WorkPath), osfile.Beside(absolute)}
}

// FindDownload returns the stopped download that the directory has now, or nil. Unlike the field Download, it
// includes what this run has left.
func (s *State) FindDownload() *Download { return findDownload(s.path) }

func findDownload(dir string) *Download {
	for _, workspace := range workspacesOf(dir) {
		if download := downloadIn(workspace); download != nil {
			return download
		}
	}
	return nil
}

// downloadIn returns the stopped download in a workspace, or nil if there is
// nothing to resume. A download needs staged files as well as its recipe. So a
// commit that renames the stage to the install ends the download in the same
// atomic step.
func downloadIn(workspace string) *Download {
	hasFiles := exists(filepath.Join(workspace, stageName)) || exists(filepath.Join(workspace, spareName))
	if r, _ := receipt.Load(workspace, downloadName); r != nil && r.Request != nil && hasFiles {
		return &Download{Recipe: r.Recipe, Path: workspace}
	}
	return nil
}

// downloadNames returns the entries of a workspace that make up a download.
func downloadNames() []string { return []string{stageName, spareName, indexName, downloadName} }

// takeDownloadFromBeside moves a stopped download from the workspace beside the
// directory into the workspace inside it. Such a download was started before
// the directory existed.
func (tx *Transaction) takeDownloadFromBeside(inside *osfile.Workspace) error {
	if !exists(osfile.Beside(tx.path)) {
		return nil
	}
	beside, err := osfile.Claim(osfile.Beside(tx.path), tx.Dir)
	if errors.Is(err, fs.ErrPermission) {
		return nil // the files can still be reused by copying
	} else if err != nil {
		return err
	}
	defer beside.Discard()
	isInsideInUse := downloadIn(inside.Path("")) != nil || exists(inside.Path(receipt.JournalName))
	if downloadIn(beside.Path("")) == nil || isInsideInUse {
		return nil
	}
	_ = inside.Clear() // a leftover only makes a rename below fail
	for _, name := range downloadNames() {
		_ = os.Rename(beside.Path(name), inside.Path(name)) // on failure, the data is fetched again
	}
	return nil
}

// startStage creates an empty stage, and deletes everything else in the
// workspace except a stopped download. That download's stage is moved to the
// spares.
func (tx *Transaction) startStage() error {
	var kept []string
	if downloadIn(tx.workspace.Path("")) != nil {
		if _, err := tx.retireStage(); err != nil {
			return err
		}
		kept = []string{spareName, indexName, downloadName}
	}
	if err := tx.workspace.Clear(kept...); err != nil {
		return err
	}
	return os.Mkdir(tx.staged(""), 0o755)
}

// retireStage moves the stage into the directory of spares, and returns its new
// path, or "" if the stage was empty or missing.
func (tx *Transaction) retireStage() (string, error) {
	if err := os.MkdirAll(tx.workspace.Path(spareName), 0o755); err != nil {
		return "", err
	}
	if os.Remove(tx.staged("")) == nil || !exists(tx.staged("")) { // the stage was empty or missing
		return "", nil
	}
	retired := filepath.Join(tx.workspace.Path(spareName), rand.Text())
	return retired, osfile.Rename(tx.staged(""), retired)
}

// beginDownload writes the run's recipe into the workspace, so that a later run
// can resume if this run stops.
func (tx *Transaction) beginDownload(recipe receipt.Recipe) error {
	withoutFiles := &receipt.Receipt{Recipe: recipe}
	return fault.Writing(tx.Dir, osfile.Replace(tx.workspace.Path(downloadName), false, withoutFiles.Encode))
}

// discardDownload deletes the stopped download of earlier runs, and keeps only
// the stage.
func (tx *Transaction) discardDownload() {
	_ = tx.workspace.Clear(stageName) // Close tries again
}

// workspacePath returns the directory that holds the download.
func (tx *Transaction) workspacePath() string { return tx.workspace.Path("") }

// clearWorkspace deletes all that keep does not cover. It ignores failures,
// since the next run tries again.
func (tx *Transaction) clearWorkspace(keep Keep) {
	switch {
	case keep == KeepNothing, downloadIn(tx.workspace.Path("")) == nil:
		_ = os.Remove(tx.workspace.Path(downloadName)) // first, so that a half-deleted download is never resumed
		_ = tx.workspace.Clear()
	case keep == KeepIndex:
		_ = tx.workspace.Clear(indexName, downloadName)
		_ = os.Mkdir(tx.staged(""), 0o755)
	case keep == KeepFiles:
		_ = tx.workspace.Clear(stageName, spareName, downloadName)
	default:
		_ = tx.workspace.Clear(downloadNames()...)
	}
}

// storeWithDownload makes a complete index the download's own. A failure only costs a resume.
func (tx *Transaction) storeWithDownload(x *archive.Index) {
	if data, err := x.MarshalBinary(); err == nil {
		_, _ = tx.log.Write(data)
	}
}

// An indexLog writes the download's index file. An earlier run's index stays in
// place until the first Write replaces it. When a run resumes, its first Write
// repeats the whole earlier index, so nothing is lost.
type indexLog struct {
	path   string
	file   *os.File
	failed bool
}

func (l *indexLog) Write(p []byte) (int, error) {
	err := l.write(p)
	l.failed = l.failed || err != nil
	return len(p), err
}

func (l *indexLog) write(p []byte) (err error) {
	if l.file != nil {
		_, err := l.file.Write(p)
		return err
	}
	if err := osfile.Replace(l.path, false, osfile.Content(p)); err != nil {
		return err
	}
	l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

// close closes the file, and reports whether it was written to and every write
// succeeded.
func (l *indexLog) close() (isWhole bool) {
	if l.file == nil {
		return false
	}
	err := l.file.Close()
	l.file = nil
	return err == nil && !l.failed
}
