package install

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// A Download is what a stopped run has left in its workspace: its recipe, its index and its files.
//
// There is no list of the files that are complete. The next run takes them by their content, so a
// file that is cut off or changed matches nothing.
type Download struct {
	Recipe Recipe
	Path   string // of the workspace
}

// IndexPath returns where the download has its tarball's index, if it has made one.
func (d *Download) IndexPath() string { return filepath.Join(d.Path, indexName) }

// Size returns how many bytes the download takes on disk.
func (d *Download) Size() int64 { return sizeOf(d.Path) }

func sizeOf(dir string) (size int64) {
	for _, path := range filesIn(dir) {
		status, _ := osfile.Lstat(path) // zero if it has gone
		size += status.Size
	}
	return size
}

// filesIn returns the regular files below a directory that can be reached.
func filesIn(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// workspacesOf returns the two places where a run for a directory may have staged.
func workspacesOf(absolute string) []string {
	return []string{filepath.Join(absolute, workPath), osfile.Beside(absolute)}
}

func findDownload(dir string) *Download {
	for _, workspace := range workspacesOf(dir) {
		if download := downloadIn(workspace); download != nil {
			return download
		}
	}
	return nil
}

// downloadIn returns nil for a workspace that holds only litter. A commit that makes the directory
// renames the stage, and so ends the download in the same step.
func downloadIn(workspace string) *Download {
	hasFiles := exists(filepath.Join(workspace, stageName)) || exists(filepath.Join(workspace, spareName))
	if r, _ := LoadReceipt(workspace, downloadName); r != nil && r.Request != nil && hasFiles {
		return &Download{Recipe: r.Recipe, Path: workspace}
	}
	return nil
}

// downloadNames returns the entries of a workspace that make up a download.
func downloadNames() []string { return []string{stageName, spareName, indexName, downloadName} }

// takeDownloadFromBeside moves in the download of a run that began before the directory existed.
func (in *Install) takeDownloadFromBeside(inside *osfile.Workspace) error {
	if !exists(osfile.Beside(in.path)) {
		return nil
	}
	beside, err := osfile.Claim(osfile.Beside(in.path), in.Dir)
	if errors.Is(err, fs.ErrPermission) {
		return nil // its files can still be copied
	} else if err != nil {
		return err
	}
	defer beside.Discard()
	if downloadIn(beside.Path("")) == nil || downloadIn(inside.Path("")) != nil || exists(inside.Path(journalName)) {
		return nil
	}
	_ = inside.Clear() // what stays is in the way of a rename, which costs only time
	for _, name := range downloadNames() {
		_ = os.Rename(beside.Path(name), inside.Path(name)) // or else it is fetched again
	}
	return nil
}

// startStage empties the workspace, except for a stopped download, whose stage joins the spares.
func (in *Install) startStage() error {
	var kept []string
	if downloadIn(in.workspace.Path("")) != nil {
		if _, err := in.retireStage(); err != nil {
			return err
		}
		kept = []string{spareName, indexName, downloadName}
	}
	if err := in.workspace.Clear(kept...); err != nil {
		return err
	}
	return os.Mkdir(in.staged(""), 0o777)
}

// retireStage moves the stage among the spares, and returns its new path.
func (in *Install) retireStage() (string, error) {
	if err := os.MkdirAll(in.workspace.Path(spareName), 0o777); err != nil {
		return "", err
	}
	if os.Remove(in.staged("")) == nil || !exists(in.staged("")) { // it was empty
		return "", nil
	}
	retired := filepath.Join(in.workspace.Path(spareName), rand.Text())
	return retired, osfile.Rename(in.staged(""), retired)
}

// BeginDownload records which recipe the stage is being filled by, for the case that the run stops.
func (in *Install) BeginDownload(recipe Recipe) error {
	return fault.Writing(in.Dir, osfile.Replace(in.workspace.Path(downloadName), false, (&Receipt{Recipe: recipe}).Encode))
}

// DiscardDownload deletes what earlier runs have left.
func (in *Install) DiscardDownload() {
	_ = in.workspace.Clear(stageName) // Close tries again
}

// WorkspacePath returns the directory that holds the download.
func (in *Install) WorkspacePath() string { return in.workspace.Path("") }

// clearWorkspace reports no failure, since the next run tries again.
func (in *Install) clearWorkspace(keep Keep) {
	switch {
	case keep == KeepNothing, downloadIn(in.workspace.Path("")) == nil:
		_ = os.Remove(in.workspace.Path(downloadName)) // first, so that a kill leaves only litter
		_ = in.workspace.Clear()
	case keep == KeepIndex:
		_ = in.workspace.Clear(indexName, downloadName)
		_ = os.Mkdir(in.staged(""), 0o777)
	default:
		_ = in.workspace.Clear(downloadNames()...)
	}
}

// IndexLog returns the writer for the index of the tarball that is being read.
func (in *Install) IndexLog() io.Writer { return &in.log }

// An indexLog replaces the index of an earlier run only with its first Write. If this run resumes
// that one, the first Write has all of the earlier index.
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

// close reports whether there is a log that has got all its writes.
func (l *indexLog) close() (isWhole bool) {
	if l.file == nil {
		return false
	}
	err := l.file.Close()
	l.file = nil
	return err == nil && !l.failed
}
