package tree

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// OnDemand returns the tree of this machine's whole file system. It reads each path from the disk
// on first use, so Names does not work on it. Paths that the user may not access appear as
// missing.
func OnDemand() *Tree {
	t := New()
	t.isOnDemand = true
	return t
}

// OnDisk returns the absolute path for a path of an [OnDemand] tree.
func OnDisk(name string) string {
	if filepath.VolumeName(name) != "" {
		return filepath.FromSlash(name)
	}
	return "/" + name
}

// RealPath returns the path without symlinks that a path on disk has in an [OnDemand]
// tree, or "" if nothing is there.
func (t *Tree) RealPath(disk string) string {
	if !filepath.IsAbs(disk) {
		workDir, _ := os.Getwd() // without a working directory, relative paths find nothing
		disk = workDir + "/" + disk
	}
	name, node := t.Resolve(strings.TrimPrefix(filepath.ToSlash(disk), "/"))
	if node == nil {
		return ""
	}
	return name
}

func statOnDisk(name string) *Node {
	disk := OnDisk(name)
	node, err := Stat(disk, func() (fs.FileInfo, error) { return os.Lstat(disk) })
	if err != nil || node == nil {
		return nil
	}
	if path.IsAbs(node.Link) { // make the link relative, since Follow treats an absolute link as leaving the tree
		node.Link = strings.Repeat("../", strings.Count(name, "/")) + "." + node.Link
	}
	return node
}

func listOnDisk(dir string) (names []string) {
	entries, _ := os.ReadDir(OnDisk(dir))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
