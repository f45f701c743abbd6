package loader

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// hostRoot is the Root of a Host. It is /, spelled so that a slash and a name can follow.
const hostRoot = "/."

// A Host is a Loader for this machine and this environment.
//
// Its tree is the file system, of which it reads only the places where a library may
// be looked for. It adds LD_LIBRARY_PATH and the system's directories to the run
// paths in its copy of each object, and leaves the search itself to the Loader.
type Host struct {
	*Loader
	Tree *tree.Tree

	cache       map[string][]string
	libraryPath []string
	systemDirs  []string

	adopted     map[string]bool // paths by which an object may be opened
	rewritten   map[*object.Object]bool
	dirs, names map[string]bool // that any of those objects looks in, and for
}

// NewHost returns the Host for a value of LD_LIBRARY_PATH, and the path of an ld.so.cache.
func NewHost(libraryPath, cacheFile string) *Host {
	cache, _ := os.ReadFile(cacheFile) // the loader also goes on without it
	h := &Host{
		Tree: tree.New(), cache: parseCache(cache),
		adopted: map[string]bool{}, rewritten: map[*object.Object]bool{}, dirs: map[string]bool{}, names: map[string]bool{},
	}
	h.Loader = New(h.Tree)
	h.Root = hostRoot
	h.systemDirs = append(allRooted(cacheDirs(h.cache)), defaultDirs()...)
	if libraryPath != "" {
		h.libraryPath = strings.Split(strings.ReplaceAll(libraryPath, ";", ":"), ":")
	}
	return h
}

// OnDisk returns the absolute path that a path of a Host's tree stands for.
func OnDisk(name string) string {
	if filepath.VolumeName(name) != "" {
		return filepath.FromSlash(name)
	}
	return "/" + name
}

// Cached returns the names of the libraries in the system's cache.
func (h *Host) Cached() []string { return slices.Collect(maps.Keys(h.cache)) }

// See reads an absolute path into the tree, and returns its real path there, or "".
func (h *Host) See(disk string) string {
	name, node := tree.Follow(strings.TrimPrefix(filepath.ToSlash(disk), "/"), h.stat)
	if node == nil {
		return ""
	}
	return name
}

func (h *Host) stat(name string) *tree.Node {
	if h.Tree.At(name) != nil {
		return h.Tree.At(name)
	}
	disk := OnDisk(name)
	node, err := tree.Stat(disk, func() (fs.FileInfo, error) { return os.Lstat(disk) })
	if err != nil || node == nil {
		return nil
	}
	if path.IsAbs(node.Link) { // which a tree takes for a way out of it
		node.Link = strings.Repeat("../", strings.Count(name, "/")) + "." + node.Link
	}
	h.Tree.Add(name, node)
	return node
}

// Start returns the process of the program at a real path. A Host serves one program.
func (h *Host) Start(program string) *Process {
	origin := strings.NewReplacer("$ORIGIN", OnDisk(tree.Dir(program)), "${ORIGIN}", OnDisk(tree.Dir(program)))
	for i, dir := range h.libraryPath { // where $ORIGIN is the program's
		h.libraryPath[i] = rooted(origin.Replace(dir))
	}
	p := NewProcess()
	// An object without DT_RUNPATH looks here last, after the DT_RPATH of all that loaded it.
	p.rpath = h.Expand(slices.Concat(h.libraryPath, h.systemDirs), program)
	h.Open(p, program)
	return p
}

// Open loads the object at a real path into p, as dlopen would.
func (h *Host) Open(p *Process, name string) {
	h.adopt(name)
	for known := 0; known < len(h.adopted); {
		known = len(h.adopted)
		for _, dir := range slices.Sorted(maps.Keys(h.dirs)) {
			realDir := h.See(dir)
			if realDir != "" {
				for _, needed := range slices.Sorted(maps.Keys(h.names)) {
					h.adopt(path.Join(realDir, needed))
				}
			}
		}
	}
	for needed := range h.names {
		if strings.Contains(needed, "/") && h.Behind(h.See(rooted(needed))) != nil {
			p.loaded[needed] = h.See(rooted(needed))
		}
	}
	h.Load(p, name)
}

// adopt notes where the object at a path looks, and for what.
func (h *Host) adopt(name string) {
	if h.adopted[name] {
		return
	}
	o := h.Behind(h.See(name))
	if o == nil {
		return
	}
	h.adopted[name] = true
	if !h.rewritten[o] {
		h.rewritten[o] = true
		o.RPath = allRooted(o.RPath)
		if o.RunPath != nil {
			o.RunPath = slices.Concat(h.libraryPath, allRooted(o.RunPath), h.systemDirs)
		}
	}
	for _, dir := range h.Expand(slices.Concat(o.OwnPath(), h.libraryPath, defaultDirs()), name) {
		h.dirs[dir] = true
	}
	for _, needed := range o.Needed {
		h.names[needed] = true
		files := h.cache[needed]
		if strings.Contains(needed, "/") {
			files = []string{rooted(needed)}
		}
		for _, file := range files {
			h.adopt(path.Join(h.See(path.Dir(file)), path.Base(file)))
		}
	}
}

// defaultDirs returns those that are built into the loaders of the common distributions.
func defaultDirs() []string {
	return allRooted([]string{"/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"})
}

// rooted spells an item of a search path as Expand takes it. An empty one is the current directory.
func rooted(dir string) string {
	if strings.HasPrefix(dir, "$ORIGIN") || strings.HasPrefix(dir, "${ORIGIN}") {
		return dir
	}
	if !path.IsAbs(dir) {
		current, _ := os.Getwd() // if it is gone, nothing is found there
		dir = current + "/" + dir
	}
	return hostRoot + dir
}

func allRooted(dirs []string) (spelled []string) {
	for _, dir := range dirs {
		spelled = append(spelled, rooted(dir))
	}
	return spelled
}
