package install

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// An install keeps the index of its tarball, and of the one before. One that is lost or
// damaged costs only time, so no failure here is reported.
const keptIndexes = 2

// A KeptIndex is the index of a tarball that an install was made from.
type KeptIndex struct {
	ID      string `json:"id"`
	Tarball Name   `json:"tarball,omitempty"` // its file's name
}

var indexID = regexp.MustCompile(`^[0-9a-f]{16}$`)

func (x KeptIndex) isValid() bool { return indexID.MatchString(x.ID) }

func (x KeptIndex) path(dir string) string { return filepath.Join(dir, indexesPath, x.ID+".index") }

// IndexPaths returns where dir may have indexes: that of a stopped download, and those in
// its receipt, which may be nil.
func IndexPaths(dir string, r *Receipt) (paths []string) {
	if absolute, err := osfile.Absolute(dir); err == nil {
		for _, workspace := range workspacesOf(absolute) {
			paths = append(paths, filepath.Join(workspace, indexName))
		}
	}
	if r != nil {
		for _, x := range r.Indexes {
			paths = append(paths, x.path(dir))
		}
	}
	return paths
}

// HasIndexOf reports whether the install in dir keeps the index of a tarball of that name.
func (r *Receipt) HasIndexOf(dir, tarball string) bool {
	return r != nil && slices.ContainsFunc(r.Indexes, func(x KeptIndex) bool { return string(x.Tarball) == tarball && exists(x.path(dir)) })
}

// KeepIndex makes the commit keep a complete index. If that was read from a file of
// [IndexPaths], storedAt is its path. Otherwise it is the one that IndexLog has got, if that
// has got any.
func (in *Install) KeepIndex(x *archive.Index, tarball, storedAt string) {
	next := &KeptIndex{ID: x.ID(), Tarball: Name(tarball)}
	staged := in.workspace.Path(indexName)
	switch {
	case in.log.close(), storedAt == staged:
	case storedAt == next.path(in.Dir):
		_ = os.Remove(staged) // it is of another tarball
	default:
		data, err := x.MarshalBinary()
		if err != nil || replaceFile(staged, data) != nil {
			return
		}
	}
	in.nextIndex = next
}

// listIndexes returns those that the next receipt has.
func (in *Install) listIndexes() (indexes []KeptIndex) {
	if in.old != nil {
		indexes = slices.Clone(in.old.Indexes)
	}
	if next := in.nextIndex; next != nil {
		indexes = slices.Insert(slices.DeleteFunc(indexes, func(x KeptIndex) bool { return x.ID == next.ID }), 0, *next)
	}
	return indexes[:min(len(indexes), keptIndexes)]
}

// settleIndexes moves the new index into the tree at dir, and removes those that r lacks.
func (in *Install) settleIndexes(dir string, r *Receipt) {
	folder := filepath.Join(dir, indexesPath)
	if info, err := os.Lstat(folder); err == nil && !info.IsDir() {
		return // what lies behind a link is not ours
	}
	if in.nextIndex != nil && os.MkdirAll(folder, 0o777) == nil {
		_ = os.Rename(in.workspace.Path(indexName), in.nextIndex.path(dir))
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if filepath.Ext(path) == ".index" && !slices.ContainsFunc(r.Indexes, func(x KeptIndex) bool { return x.path(dir) == path }) {
			_ = os.Remove(path)
		}
	}
	_ = os.Remove(folder) // if it is empty
}
