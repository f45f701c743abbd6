package stage

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
)

// An install keeps two indexes: of the current tarball, and of the previous
// tarball. A lost or damaged index only costs time, so this file ignores
// failures.
const keptIndexes = 2

// A tarballIndex is the index of the tarball that a commit installs.
type tarballIndex struct {
	Tarball string         // the tarball's file name; empty for a stream
	Index   *archive.Index // complete; nil if the run has none
	Path    string         // a file of the install or the download that already holds Index; may be empty
}

// storeIndex puts an index into the tree at dir, and returns the list for the next receipt. An
// index without content hashes is not stored: it would keep later runs from making a better one.
func (tx *Transaction) storeIndex(dir string, x tarballIndex) (list []receipt.KeptIndex) {
	if tx.Receipt != nil {
		list = slices.Clone(tx.Receipt.Indexes)
	}
	if x.Index == nil || !x.Index.HasContentHashes() {
		// Drop any older index of a tarball with this name, since the tarball's
		// content may have changed.
		return slices.DeleteFunc(list, func(old receipt.KeptIndex) bool { return string(old.Tarball) == x.Tarball })
	}
	if tx.log.close() {
		x.Path = tx.log.path
	}
	next := receipt.KeptIndex{ID: x.Index.ID(), Tarball: receipt.Name(x.Tarball)}
	if x.Path != next.Path(tx.Dir) && makeIndexFolder(dir) {
		writeIndex(x, next.Path(dir))
	}
	list = slices.DeleteFunc(list, func(old receipt.KeptIndex) bool { return old.ID == next.ID })
	list = slices.Insert(list, 0, next)
	return list[:min(len(list), keptIndexes)]
}

// makeIndexFolder creates the folder for indexes in the tree at dir, and
// reports whether it is usable. A symlink is not, since its target belongs to
// the user.
func makeIndexFolder(dir string) bool {
	folder := filepath.Join(dir, receipt.IndexesPath)
	_ = os.Mkdir(folder, 0o755) // it may exist
	return isRealDirectory(folder)
}

func isRealDirectory(path string) bool {
	status, err := osfile.Lstat(path)
	return err == nil && status.Mode.IsDir()
}

// writeIndex stores the index at path. It links to x.Path instead of renaming
// it, so that the download keeps its index if the commit fails.
func writeIndex(x tarballIndex, path string) {
	_ = os.Remove(path) // an earlier index of the tarball, which may be damaged
	if x.Path != "" && os.Link(x.Path, path) == nil {
		return
	}
	if data, err := x.Index.MarshalBinary(); err == nil {
		_ = osfile.Replace(path, false, osfile.Content(data))
	}
}

// removeUnlistedIndexes deletes the stored indexes that the receipt does not
// list.
func (s *State) removeUnlistedIndexes() {
	folder := s.disk(receipt.IndexesPath)
	if !isRealDirectory(s.disk(receipt.OwnDir)) || !isRealDirectory(folder) {
		return
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		isListed := s.Receipt != nil && slices.ContainsFunc(s.Receipt.Indexes, func(x receipt.KeptIndex) bool {
			return x.Path(s.path) == path
		})
		if filepath.Ext(path) == ".index" && !isListed {
			_ = os.Remove(path)
		}
	}
	_ = os.Remove(folder) // succeeds only if it is empty
}
