// Package loader simulates the system's dynamic loader: it tells which libraries a program would
// load, without running the program. check, bundle and doctor all use it, and so agree with each
// other.
//
// An object is a program or a shared library. The members of a process are the objects loaded into
// it. A real path is a path of the tree with all symlinks resolved.
//
// Start at [Loader.Load], which builds a [Process], and at [Loader.Judge], which says why a
// process would not start. search.go has the order in which libraries are looked for.
package loader

import (
	"errors"

	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A Loader finds and parses the objects of one tree, and caches each parsed object.
type Loader struct {
	Environment
	Tree    *tree.Tree
	objects map[*tree.Node]parsed
}

// New returns the Loader of a tree.
func New(t *tree.Tree, env Environment) *Loader {
	return &Loader{Environment: env, Tree: t, objects: map[*tree.Node]parsed{}}
}

type parsed struct {
	object *object.Object
	err    error
}

// Object returns the object at a real path, or nil if the file is no object. An error means that
// the file is damaged or unreadable.
func (l *Loader) Object(name string) (*object.Object, error) {
	o, err := l.read(name)
	if errors.Is(err, object.ErrOtherKind) || errors.Is(err, object.ErrOtherMachine) {
		return nil, nil
	}
	return o, err
}

func (l *Loader) read(name string) (*object.Object, error) {
	node := l.Tree.At(name)
	if !node.IsFile() || node.Disk == "" {
		return nil, nil
	}
	p, ok := l.objects[node]
	if !ok {
		p.object, p.err = object.Read(node)
		l.objects[node] = p
	}
	return p.object, p.err
}

// Behind follows the symlinks of a path and returns the object there. It returns nil if there is
// no object, or if the object is damaged.
func (l *Loader) Behind(name string) *object.Object {
	name, _ = l.Tree.Resolve(name)
	o, _ := l.Object(name)
	return o
}

// Suits reports whether a path leads to a library that o can load.
func (l *Loader) Suits(o *object.Object, name string) bool {
	library := l.Behind(name)
	return library != nil && library.Suits(o) && !library.IsOnlyProgram
}
