package bundle

import (
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A plugIn is a library on the build machine that a binary probably opens at run time.
type plugIn struct{ opener, path string }

// addPlugIns adds the libraries of the user's that a program probably opens at run time. Nothing is
// linked to those, yet without libggml-hip.so llama.cpp uses no GPU, and without libggml-cpu.so it loads
// no model.
func (f *ownLibraryFinder) addPlugIns(p *loader.Process) error {
	for _, plug := range slices.Concat(f.plugInsBeside(p), f.plugInsNamed(p)) {
		realPath, _ := f.machine.Tree.Resolve(plug.path)
		if !f.isWanted(plug.opener, path.Base(plug.path), plug.path) {
			continue
		}
		if f.closure.drops(path.Base(plug.path)) {
			f.leftOut = append(f.leftOut, tree.OnDisk(plug.path))
			continue
		}
		isNew := f.placed[realPath] == ""
		name, err := f.add(p, plug.opener, plug.path)
		if err != nil {
			return err
		}
		if isNew {
			f.plugIns = append(f.plugIns, name)
		}
	}
	return nil
}

// plugInsBeside returns the libraries in a program's directory that use ROCm, or one of the user's
// bundled libraries. Each comes under all of its names, since the program may open it by any.
func (f *ownLibraryFinder) plugInsBeside(p *loader.Process) (plugIns []plugIn) {
	isBundled := func(member string) bool { return f.placed[member] != "" && !loader.IsSystemDir(tree.Dir(member)) }
	isLikely := map[string]bool{}
	for _, candidate := range f.machine.PlugIns(p, f.closure.rules) {
		library := candidate.Members[0]
		isRelated := candidate.NeedsROCm(f.closure.rules) || slices.ContainsFunc(candidate.Members, isBundled)
		isLikely[library] = isRelated && f.placed[library] == ""
	}
	program := p.Members[0]
	for _, file := range f.machine.Tree.Children(tree.Dir(program)) {
		name := path.Join(tree.Dir(program), file)
		if realPath, _ := f.machine.Tree.Resolve(name); isLikely[realPath] && loader.IsLibraryFile(file) {
			plugIns = append(plugIns, plugIn{program, name})
		}
	}
	return plugIns
}

// plugInsNamed returns the libraries whose file names stand inside the user's binaries of a process,
// and that lie beside that binary or on its run path.
func (f *ownLibraryFinder) plugInsNamed(p *loader.Process) (plugIns []plugIn) {
	for _, member := range p.Members {
		if f.placed[member] == "" || loader.IsSystemDir(tree.Dir(member)) {
			continue
		}
		candidates := f.librariesInReach(p, member)
		if len(candidates) == 0 { // the usual case, which spares reading the binary
			continue
		}
		// Damage is for the check to report.
		mentions, _ := f.machine.Behind(member).ReadMentions(func(file string) bool { return candidates[file] != "" })
		for _, file := range mentions {
			plugIns = append(plugIns, plugIn{member, candidates[file]})
		}
	}
	return plugIns
}

// librariesInReach returns the user's libraries that a member of a process could open, and that the
// process has not loaded. The keys are file names, on Windows in lower case.
func (f *ownLibraryFinder) librariesInReach(p *loader.Process, member string) map[string]string {
	o, libraries := f.machine.Behind(member), map[string]string{}
	for _, dir := range append(f.machine.Dirs(o, member), tree.Dir(member)) {
		realDir, node := f.machine.Tree.Resolve(dir)
		if node == nil || loader.IsSystemDir(realDir) {
			continue
		}
		for _, file := range f.machine.Tree.Children(realDir) {
			key, name := file, path.Join(realDir, file)
			if o.Windows {
				key = strings.ToLower(file)
			}
			isNew := libraries[key] == "" && !p.HasLoaded(file)
			if isNew && loader.IsLibraryFile(file) && f.isWanted(member, file, name) {
				libraries[key] = name
			}
		}
	}
	return libraries
}
