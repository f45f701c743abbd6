// Package tree is a file tree in memory, in which paths resolve as the operating system would
// resolve them. A tree can describe a directory on disk, or a bundle that is not written yet.
//
// Start at [Read], which lists a directory, at [New], which makes an empty tree, or at [OnDemand],
// which covers the whole file system. [Tree.Resolve] follows symlinks.
package tree

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// MaxEntries limits the number of paths in a tree. Archives have the same limit.
const MaxEntries = 2_000_000

// A Tree is a set of paths, with slashes and relative to its root, which is "".
type Tree struct {
	nodes    map[string]*Node
	children map[string][]string
	names    []string

	isOnDemand bool // it is the machine's file system; see OnDemand

	// Special lists the devices, FIFOs and sockets that Read skipped.
	Special []string
}

// A Node is a directory, a symlink or a regular file.
type Node struct {
	IsDir   bool
	Link    string
	Mode    fs.FileMode // permission bits
	Size    int64
	ModTime time.Time
	Disk    string      // the path on disk that holds the content
	Info    fs.FileInfo // the status of Disk, if the node was read from disk

	// FirstByte is known once the file has been read. It is 0xff for an empty file.
	FirstByte    byte
	HasFirstByte bool

	Patches []Patch // changes to apply to the content on disk
}

// IsFile reports whether there is a node, and it is a regular file.
func (n *Node) IsFile() bool { return n != nil && !n.IsDir && n.Link == "" }

// New returns a Tree with only its root.
func New() *Tree {
	return &Tree{nodes: map[string]*Node{"": {IsDir: true}}, children: map[string][]string{}}
}

// Add sets the node at name, and adds the directories above it.
func (t *Tree) Add(name string, node *Node) {
	if t.nodes[name] == nil {
		dir := Dir(name)
		if t.nodes[dir] == nil {
			t.Add(dir, &Node{IsDir: true, Mode: 0o755})
		}
		t.children[dir] = append(t.children[dir], path.Base(name))
		t.names = append(t.names, name)
	}
	t.nodes[name] = node
}

// At returns the node at exactly that name, or nil.
func (t *Tree) At(name string) *Node {
	node, isKnown := t.nodes[name]
	if !isKnown && t.isOnDemand {
		node = statOnDisk(name)
		t.nodes[name] = node
	}
	return node
}

// Names returns all paths but the root, sorted.
func (t *Tree) Names() []string {
	slices.Sort(t.names) // fast if the names are sorted already
	return slices.Clone(t.names)
}

// Children returns the sorted names in a directory.
func (t *Tree) Children(dir string) []string {
	if t.isOnDemand {
		return listOnDisk(dir)
	}
	return slices.Sorted(slices.Values(t.children[dir]))
}

// Resolve is [Follow] in t.
func (t *Tree) Resolve(name string) (string, *Node) { return Follow(name, t.At) }

// Follow resolves a path one component at a time, each looked up with at, and
// returns its real path and node. If something is missing, the node is nil and
// the path is where it was expected. If the path loops or leaves the tree, both
// are zero.
func Follow(name string, at func(name string) *Node) (string, *Node) {
	resolved, found := osfile.Follow(name, func(name string) osfile.Step {
		node := at(name)
		if node == nil {
			return osfile.Step{}
		}
		return osfile.Step{Exists: true, IsDir: node.IsDir, Link: node.Link}
	})
	if !found {
		return resolved, nil
	}
	return resolved, at(resolved)
}

// Dir is path.Dir for a tree whose root is "".
func Dir(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }

// Relative returns the relative path from the directory dir to another path of the same tree.
func Relative(dir, name string) string {
	way, _ := filepath.Rel("/"+dir, "/"+name) // cannot fail for two absolute paths
	return filepath.ToSlash(way)
}

// ByBaseName groups paths by their last part in lower case, and keeps their order.
func ByBaseName(names []string) map[string][]string {
	groups := map[string][]string{}
	for _, name := range names {
		base := strings.ToLower(path.Base(name))
		groups[base] = append(groups[base], name)
	}
	return groups
}
