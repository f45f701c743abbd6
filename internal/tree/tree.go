// Package tree is a file tree in memory, in which paths resolve as the kernel
// would resolve them. It can stand for a directory, or for one not yet written.
package tree

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// maxHops is Linux's limit on the symlinks in one path.
const maxHops = 40

// A Tree is a set of paths, with slashes and relative to its root, which is "".
type Tree struct {
	nodes    map[string]*Node
	children map[string][]string
}

// A Node is a directory, a symlink or a regular file.
type Node struct {
	IsDir   bool
	Link    string
	Mode    fs.FileMode // permission bits
	Size    int64
	ModTime time.Time
	Disk    string // where its content is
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
	}
	t.nodes[name] = node
}

// At returns the node at exactly that name, or nil.
func (t *Tree) At(name string) *Node { return t.nodes[name] }

// Names returns all paths but the root, sorted.
func (t *Tree) Names() []string { return slices.Sorted(maps.Keys(t.nodes))[1:] }

// Children returns the sorted names in a directory.
func (t *Tree) Children(dir string) []string { return slices.Sorted(slices.Values(t.children[dir])) }

// Resolve is [Follow] in t.
func (t *Tree) Resolve(name string) (string, *Node) { return Follow(name, t.At) }

// Follow resolves a path one component at a time, each looked up with at, and
// returns its real path and node. If something is missing, the node is nil and
// the path is where it was expected. If the path loops or leaves the tree, both
// are zero.
func Follow(name string, at func(name string) *Node) (string, *Node) {
	here, node, hops := "", at(""), 0
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		if !node.IsDir || part == ".." && here == "" {
			return "", nil
		}
		next := path.Join(here, part)
		if next == "." {
			next = ""
		}
		switch found := at(next); {
		case found == nil:
			return path.Join(next, rest), nil
		case found.Link == "":
			here, node = next, found
		case path.IsAbs(found.Link), hops == maxHops:
			return "", nil
		default:
			rest, hops = strings.TrimSuffix(found.Link+"/"+rest, "/"), hops+1
		}
	}
	return here, node
}

// Dir is path.Dir for a tree whose root is "".
func Dir(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }
