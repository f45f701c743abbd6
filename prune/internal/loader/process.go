package loader

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Need is a library that an object names.
type Need struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty"` // where the library is found; empty if not in the tree
}

// A Process is a program or a plug-in, with all the libraries that the loader loads for it.
type Process struct {
	Members  []string          // real paths in the order of loading, so the program or plug-in is first
	Needs    map[string][]Need // the libraries that each member needs
	IsSecure bool              // the program has more privileges than its user, so glibc ignores LD_LIBRARY_PATH

	isProgram bool
	searchers map[string]searcher // the search directories of each member
	notFound  []Problem

	// A plug-in inherits the next fields from the processes that may open it.
	loaded      map[string]string // the path of each loaded library, by name
	outside     map[string]bool   // names that are left to the user's system
	rpath       []string          // the directories of the program's DT_RPATH
	libraryPath []string
}

// Load returns the process of the object at the path root. If hosts are given, the object is a
// plug-in that a host opens at run time, so it can use the libraries that the hosts have loaded.
func (l *Loader) Load(root string, hosts ...*Process) *Process {
	p := &Process{Needs: map[string][]Need{}, searchers: map[string]searcher{}, loaded: map[string]string{}, outside: map[string]bool{}}
	first := *l.Behind(root)
	p.isProgram = first.IsProgram && !IsLibraryFile(root)
	p.IsSecure = p.isProgram && l.HasSystem && osfile.RaisesPrivileges(tree.OnDisk(root))
	p.outside["libc.so.6"] = !p.isProgram
	if p.IsSecure { // glibc then also ignores $ORIGIN in the program's run path, but not in those of its libraries
		isRelative := func(dir string) bool { return !path.IsAbs(dir) }
		first.RPath, first.RunPath = slices.DeleteFunc(slices.Clone(first.RPath), isRelative), slices.DeleteFunc(slices.Clone(first.RunPath), isRelative)
	} else {
		p.libraryPath = l.Expand(l.LibraryPath, root)
	}
	for _, host := range hosts {
		maps.Copy(p.loaded, host.loaded)
		p.rpath, p.libraryPath = append(p.rpath, host.rpath...), host.libraryPath
	}
	queue := []searcher{l.newSearcher(&first, root, p.rpath, p.libraryPath)}
	if first.Windows && !first.IsProgram && len(l.ProgramDirs) > 0 {
		queue[0].dirs = l.ProgramDirs
	}
	p.rpath, p.loaded[first.Soname] = queue[0].rpath, root
	for ; len(queue) > 0; queue = queue[1:] {
		for _, found := range l.addMember(p, queue[0]) {
			next := l.newSearcher(l.Behind(found), found, queue[0].rpath, p.libraryPath)
			if next.Windows {
				next.dirs = queue[0].dirs
			}
			queue = append(queue, next)
		}
	}
	return p
}

// addMember adds an object to p, unless it is a member already, and returns the paths of its libraries.
func (l *Loader) addMember(p *Process, s searcher) (libraries []string) {
	name, _ := l.Tree.Resolve(s.at)
	if p.Needs[name] != nil {
		return nil
	}
	p.Members, p.Needs[name], p.searchers[name] = append(p.Members, name), []Need{}, s
	for _, needed := range s.Needed {
		found, obstacle := p.loaded[needed], ""
		if found == "" || needed == "" {
			found, obstacle = l.search(s, needed)
		}
		p.Needs[name] = append(p.Needs[name], Need{needed, found})
		if found == "" {
			l.noteNotFound(p, name, needed, obstacle)
			continue
		}
		soname := l.Behind(found).Soname
		p.loaded[needed], p.loaded[soname] = found, cmp.Or(p.loaded[soname], found)
		libraries = append(libraries, found)
	}
	return libraries
}

// IsProgram reports whether p is a program's process, and not a plug-in's.
func (p *Process) IsProgram() bool { return p.isProgram }

// HasLoaded reports whether p has a library of that name already, so that to open it needs no search.
func (p *Process) HasLoaded(library string) bool { return p.loaded[library] != "" }

// Locate returns where a member of p finds a library that it opens at run time, or "".
func (l *Loader) Locate(p *Process, member, library string) string {
	found, _ := l.search(p.searchers[member], library)
	return cmp.Or(p.loaded[library], found)
}

// PlugIns returns a process for each possible plug-in of p's program, such as llama.cpp's
// libggml-hip.so. That is a library in the program's directory that is not part of ROCm, and is
// not loaded when the program starts.
func (l *Loader) PlugIns(p *Process, rs *rules.Rules) (plugIns []*Process) {
	program, seen := p.Members[0], map[string]bool{}
	for _, file := range l.Tree.Children(tree.Dir(program)) {
		name, _ := l.Tree.Resolve(path.Join(tree.Dir(program), file))
		if IsLibraryFile(file) && !seen[name] && p.Needs[name] == nil && ComponentOf(rs, file) == "" && l.Suits(l.Behind(program), name) {
			seen[name], plugIns = true, append(plugIns, l.Load(name, p))
		}
	}
	return plugIns
}

// NeedsROCm reports whether a member of p is linked to a library of ROCm.
func (p *Process) NeedsROCm(rs *rules.Rules) bool {
	return slices.ContainsFunc(p.Members, func(name string) bool {
		return slices.ContainsFunc(p.Needs[name], func(need Need) bool { return ComponentOf(rs, need.Name) != "" })
	})
}
