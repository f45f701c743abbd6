package install

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// What a stopped download leaves needs no list of the files that are complete. The next run
// takes them by their content, so one that is cut off or changed matches nothing.

// downloadNames returns the workspace entries that the next run resumes from.
func downloadNames() []string { return []string{stageName, spareName, indexName, downloadName} }

func (in *Install) namesToKeep() []string {
	if in.keepsDownload {
		return downloadNames()
	}
	return nil
}

// clearStage empties the workspace, but keeps the files of a stopped download as spares.
func (in *Install) clearStage() error {
	if !in.keepsDownload {
		return in.workspace.Clear()
	}
	if err := os.MkdirAll(in.workspace.Path(spareName), 0o777); err != nil {
		return err
	}
	spares, err := os.MkdirTemp(in.workspace.Path(spareName), "")
	if err != nil {
		return err
	}
	count := 0
	walkFiles(in.staged(""), func(node *tree.Node) {
		// Two entries must not end up as one file, so only the last name of each is kept.
		count++
		if node.HasOtherNames() || os.Rename(node.Disk, filepath.Join(spares, strconv.Itoa(count))) != nil {
			_ = os.Remove(node.Disk) // or else Clear does
		}
	})
	return in.workspace.Clear(spareName, indexName, downloadName)
}

// walkFiles visits the regular files in dir that can be reached.
func walkFiles(dir string, visit func(*tree.Node)) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		walkOne(path, visit)
		return nil
	})
}

// walkOne visits path if that is a regular file.
func walkOne(path string, visit func(*tree.Node)) {
	if node, _ := tree.Stat(path, func() (fs.FileInfo, error) { return os.Lstat(path) }); node.IsFile() {
		visit(node)
	}
}

// Begin says that the stage is about to be filled by a recipe. From here on, Close drops
// all that was staged, now or before, unless [Install.KeepDownload] is called.
func (in *Install) Begin(recipe Recipe) error {
	in.keepsDownload = false
	draft := in.workspace.Path(downloadName + ".draft")
	err := writeReceipt(draft, &Receipt{Recipe: recipe})
	if err == nil {
		err = os.Rename(draft, in.workspace.Path(downloadName))
	}
	return fault.Writing(in.Dir, err)
}

// DropDownload frees what an earlier run has left, when this one has no use for it.
func (in *Install) DropDownload() {
	in.keepsDownload = false
	_ = in.workspace.Clear(stageName) // Close tries again
}

// KeepDownload makes Close leave the stage for the next run.
func (in *Install) KeepDownload() { in.keepsDownload = true }

// WorkspacePath returns the directory that holds the download.
func (in *Install) WorkspacePath() string { return in.workspace.Path("") }

// IndexLog returns the writer for the index of the tarball that is being read.
func (in *Install) IndexLog() io.Writer {
	in.log = &indexLog{path: in.workspace.Path(indexName)}
	return in.log
}

// An indexLog takes the place of an earlier run's only with its first Write, which has all
// of that index if this run goes on from it.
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
	if err := replaceFile(l.path, p); err != nil {
		return err
	}
	l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

// close reports whether there is a log that has got all its writes.
func (l *indexLog) close() (isWhole bool) {
	if l == nil || l.file == nil {
		return false
	}
	err := l.file.Close()
	l.file = nil
	return err == nil && !l.failed
}

func replaceFile(path string, content []byte) error {
	if err := os.WriteFile(path+".draft", content, 0o666); err != nil {
		return err
	}
	return os.Rename(path+".draft", path)
}

// workspacesOf returns the two places where a run for a directory may have staged.
func workspacesOf(absolute string) []string {
	return []string{filepath.Join(absolute, workPath), osfile.Beside(absolute)}
}

// A Download is one that has not been finished.
type Download struct {
	Recipe Recipe
	Size   int64 // on disk
	Path   string
}

// Unfinished returns the download that a stopped run has left for dir, or nil.
func Unfinished(dir string) *Download {
	absolute, err := osfile.Absolute(dir)
	if err != nil {
		return nil
	}
	for _, workspace := range workspacesOf(absolute) {
		if r, _ := LoadReceipt(workspace, downloadName); r != nil && r.Request != nil { // without its recipe, it is only litter
			return &Download{Recipe: r.Recipe, Size: sizeOf(workspace), Path: workspace}
		}
	}
	return nil
}

func sizeOf(dir string) (size int64) {
	walkFiles(dir, func(node *tree.Node) { size += node.Size })
	return size
}
