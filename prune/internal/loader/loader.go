// Package loader finds libraries in a tree as the system's loader would, with an
// empty environment.
//
// On Linux that is glibc's order: what is loaded already, then the DT_RPATH of
// the object and of all that loaded it, unless it has a DT_RUNPATH, then that.
// On Windows it is the program's directory, without regard to case.
package loader

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A Loader reads the objects of one tree, each once.
type Loader struct {
	tree    *tree.Tree
	objects map[*tree.Node]parsed

	// Root is the tree's absolute path, if run paths into it are to count.
	Root string

	// ProgramDirs is where the imports of a DLL are found that is opened at run time.
	ProgramDirs []string
}

type parsed struct {
	object *object.Object
	err    error
}

// New returns the Loader of a tree.
func New(t *tree.Tree) *Loader { return &Loader{tree: t, objects: map[*tree.Node]parsed{}} }

// Object returns the object at a real path, or nil if there is none. An error means
// that it is damaged.
func (l *Loader) Object(name string) (*object.Object, error) {
	o, err := l.read(name)
	if errors.Is(err, object.ErrOtherKind) || errors.Is(err, object.ErrOtherMachine) {
		return nil, nil
	}
	return o, err
}

func (l *Loader) read(name string) (*object.Object, error) {
	node := l.tree.At(name)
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

// Behind returns the sound object that a path leads to, or nil.
func (l *Loader) Behind(name string) *object.Object {
	name, _ = l.tree.Resolve(name)
	o, _ := l.Object(name)
	return o
}

// A Need is a library that an object names.
type Need struct {
	Name string
	Path string // where it is found; empty if not in the tree
}

// A Process is what is loaded so far.
type Process struct {
	Needs  map[string][]Need // by the real path of the object
	loaded map[string]string // where each name was found
	rpath  []string          // the program's
}

// NewProcess returns one with nothing in it.
func NewProcess() *Process { return &Process{Needs: map[string][]Need{}, loaded: map[string]string{}} }

// Absorb lets what p loads later count on all that other has loaded.
func (p *Process) Absorb(other *Process) {
	maps.Copy(p.loaded, other.loaded)
	p.rpath = append(p.rpath, other.rpath...)
}

// Fork returns a Process that has loaded what p has.
func (p *Process) Fork() *Process {
	fork := NewProcess()
	fork.Absorb(p)
	return fork
}

// Load loads the object at a real path into p, and all that it needs, breadth first.
func (l *Loader) Load(p *Process, root string) {
	type pending struct {
		found string   // the path by which it was opened, which $ORIGIN comes from
		rpath []string // of those that loaded it
	}
	for queue := []pending{{root, p.rpath}}; len(queue) > 0; queue = queue[1:] {
		name, _ := l.tree.Resolve(queue[0].found)
		o, _ := l.Object(name)
		if _, done := p.Needs[name]; done || o == nil {
			continue
		}
		rpath, dirs := l.searchPath(o, queue[0].found, queue[0].rpath)
		if o.Windows {
			dirs = l.besideProgram(root)
		}
		if name == root {
			p.rpath, p.loaded[o.Soname] = rpath, root
		}
		p.Needs[name] = []Need{}
		for _, needed := range o.Needed {
			found := p.loaded[needed]
			if found == "" || needed == "" {
				found = l.search(o, needed, queue[0].found, dirs)
			}
			p.Needs[name] = append(p.Needs[name], Need{needed, found})
			if found == "" {
				continue
			}
			p.loaded[needed], queue = found, append(queue, pending{found, rpath})
			if soname := l.Behind(found).Soname; p.loaded[soname] == "" {
				p.loaded[soname] = found
			}
		}
	}
}

// besideProgram returns where Windows looks for all that loading root brings.
func (l *Loader) besideProgram(root string) []string {
	if l.Behind(root).IsProgram || len(l.ProgramDirs) == 0 {
		return []string{tree.Dir(root)}
	}
	return l.ProgramDirs
}

// Find returns where the object at a path finds a library by its own means, or "".
func (l *Loader) Find(o *object.Object, at, needed string) string {
	if o.Windows {
		return l.search(o, needed, at, []string{tree.Dir(at)})
	}
	return l.search(o, needed, at, l.Dirs(o, at))
}

// Dirs returns the directories of the tree that the object at a path looks in.
func (l *Loader) Dirs(o *object.Object, at string) []string {
	_, dirs := l.searchPath(o, at, nil)
	return dirs
}

// searchPath returns the DT_RPATH that o hands down, and where o itself looks.
func (l *Loader) searchPath(o *object.Object, at string, inherited []string) (rpath, dirs []string) {
	if o.RunPath != nil {
		return inherited, l.Expand(o.RunPath, at)
	}
	for _, dir := range slices.Concat(l.Expand(o.RPath, at), inherited) {
		if !slices.Contains(rpath, dir) {
			rpath = append(rpath, dir)
		}
	}
	return rpath, rpath
}

// Expand returns those of an object's paths that lead into the tree.
func (l *Loader) Expand(paths []string, at string) (inside []string) {
	for _, p := range paths {
		p = strings.Replace(p, "${ORIGIN}", "$ORIGIN", 1) + "/"
		if rest, ok := strings.CutPrefix(p, "$ORIGIN/"); ok {
			inside = append(inside, strings.Trim(tree.Dir(at)+"/"+rest, "/"))
		} else if rest, ok := strings.CutPrefix(p, l.Root+"/"); ok && l.Root != "" {
			inside = append(inside, strings.Trim(rest, "/"))
		}
	}
	return inside
}

func (l *Loader) search(o *object.Object, needed, at string, dirs []string) string {
	if strings.Contains(needed, "/") {
		dirs, needed = l.Expand([]string{tree.Dir(needed)}, at), path.Base(needed)
	}
	for _, dir := range dirs {
		realDir, node := l.tree.Resolve(dir)
		if node == nil || !node.IsDir {
			continue
		}
		names := []string{needed}
		if o.Windows {
			names = slices.DeleteFunc(l.tree.Children(realDir), func(name string) bool { return !strings.EqualFold(name, needed) })
		}
		for _, name := range names {
			if l.Suits(o, path.Join(realDir, name)) {
				return path.Join(realDir, name)
			}
			if l.stopsTheSearch(path.Join(realDir, name)) {
				return ""
			}
		}
	}
	return ""
}

// Suits reports whether a path leads to a library that o can load.
func (l *Loader) Suits(o *object.Object, name string) bool {
	library := l.Behind(name)
	return library != nil && library.Suits(o)
}

// stopsTheSearch reports whether the loader gives up at a path. It passes over a
// library for another machine, but not over a file that is no library.
func (l *Loader) stopsTheSearch(name string) bool {
	name, _ = l.tree.Resolve(name)
	_, err := l.read(name)
	return err != nil && !errors.Is(err, object.ErrOtherMachine)
}

// FromOrigin returns the entry of a run path by which the object at a path reaches
// a directory of its tree.
func FromOrigin(at, dir string) string {
	return strings.TrimSuffix("$ORIGIN/"+tree.Relative(tree.Dir(at), dir), "/.")
}
