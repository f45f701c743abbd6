package update

import (
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// An install keeps the indexes of its tarball and of the one before, and a stopped download keeps its own.

const ofTheInstall = "the install's index"

// storedIndexes lists the indexes that the directory has now.
func storedIndexes(dir *stage.State) (stored []source.StoredIndex) {
	if download := dir.FindDownload(); download != nil && dir.Journal == nil {
		stored = append(stored, source.StoredIndex{
			Path: download.IndexPath(), Description: "the stopped download",
			Of: download.Recipe.Source, MayBePartial: true,
		})
	}
	if dir.Receipt != nil {
		for _, kept := range dir.Receipt.Indexes {
			stored = append(stored, storedIndex(dir, kept))
		}
	}
	return stored
}

func storedIndex(dir *stage.State, kept receipt.KeptIndex) source.StoredIndex {
	return source.StoredIndex{Path: kept.Path(dir.Dir), Description: ofTheInstall, Of: string(kept.Tarball)}
}

// installedInput returns the input that a receipt names. It cannot be read.
func installedInput(old *receipt.Receipt) *source.Input {
	return source.OfflineInput(old.Source, old.Version)
}

// installedIndex returns the index that was made when the installed tarball was read.
func installedIndex(dir *stage.State) (stored source.StoredIndex, ok bool) {
	old := dir.Receipt
	if old == nil || len(old.Indexes) == 0 || old.Unverified {
		return source.StoredIndex{}, false
	}
	stored = storedIndex(dir, old.Indexes[0])
	return stored, stored.Of == installedInput(old).FileName
}

// verifiesInstalled reports whether a way shows its input to be the installed tarball, unchanged: it is where the
// receipt says, and the index that was made when it was installed has passed verification.
func verifiesInstalled(dir *stage.State, way *source.Way) bool {
	installed, ok := installedIndex(dir)
	if !ok || way.Stored == nil || *way.Stored != installed {
		return false
	}
	old := dir.Receipt // its Request has a file's absolute path, and its Source the path as typed
	return way.Name == old.Source || old.Request != nil && way.Name == string(old.Request.Source)
}
