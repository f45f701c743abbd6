package bundle

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// addOwnLibraries adds the libraries that the user's binaries load on the build machine and that
// belong neither to ROCm nor to the system, so that the user need only name the program. system
// holds the names from --system.
//
// leftOut lists the likely plug-ins beside a program that are not in the bundle.
func (d *draft) addOwnLibraries(system []string) (leftOut []string, err error) {
	f := ownLibraryFinder{draft: d, system: system, placed: map[string]string{}, isGiven: map[string]bool{}}
	for _, name := range d.tree.Names() {
		f.isGiven[strings.ToLower(path.Base(name))] = true
		if o, _ := d.loader.Object(name); o != nil {
			f.placed[d.machine.Tree.RealPath(d.tree.At(name).Disk)] = name
		}
	}
	var plugIns []*loader.Process
	for _, app := range slices.Sorted(maps.Keys(f.placed)) {
		if d.machine.Behind(app) == nil {
			continue
		}
		p := d.machine.Load(app)
		if err := f.follow(p, app); err != nil {
			return nil, err
		}
		if d.machine.Behind(app).IsProgram && !loader.IsSystemDir(tree.Dir(app)) {
			plugIns = append(plugIns, d.machine.PlugIns(p, d.closure.rules)...)
		}
	}
	return f.leftOut(plugIns), nil
}

// leftOut returns the paths on disk of the likely plug-ins that are not in the bundle. Those that
// use ROCm come first. The others use one of the user's bundled libraries, as does llama.cpp's
// backend for the CPU, without which no model loads.
func (f ownLibraryFinder) leftOut(plugIns []*loader.Process) []string {
	isBundled := func(member string) bool { return f.placed[member] != "" && !loader.IsSystemDir(tree.Dir(member)) }
	var forROCm, others []string
	for _, plugIn := range plugIns {
		switch name := plugIn.Members[0]; {
		case f.placed[name] != "":
		case plugIn.NeedsROCm(f.closure.rules):
			forROCm = append(forROCm, tree.OnDisk(name))
		case slices.ContainsFunc(plugIn.Members, isBundled):
			others = append(others, tree.OnDisk(name))
		}
	}
	return append(text.SortedSet(forROCm), text.SortedSet(others)...)
}

// An ownLibraryFinder is the state of addOwnLibraries.
type ownLibraryFinder struct {
	*draft
	system  []string
	placed  map[string]string // where in the bundle each real path of the build machine lies
	isGiven map[string]bool   // the base names of the files in APP, in lower case
}

// follow adds the user's libraries that a member of a process needs, and then those that they need.
func (f ownLibraryFinder) follow(p *loader.Process, member string) error {
	for _, need := range p.Needs[member] {
		// A library beside the binary counts as the user's even if the run path does not lead to
		// it. The check then reports the wrong run path.
		found := cmp.Or(need.Path, path.Join(tree.Dir(member), need.Name))
		realPath, node := f.machine.Tree.Resolve(found)
		if !f.machine.Suits(f.machine.Behind(member), found) || !f.isOwn(need.Name, realPath) || f.isGiven[strings.ToLower(need.Name)] {
			continue
		}
		// A library below the binary's directory keeps its place, so that $ORIGIN/sub still leads to it.
		name := path.Join(f.layout.programDir(), path.Base(found))
		if below, isBelow := strings.CutPrefix(found, tree.Dir(member)+"/"); isBelow {
			name = path.Join(tree.Dir(f.placed[member]), below)
		}
		if first := f.placed[realPath]; first != "" {
			if path.Base(first) != path.Base(name) && f.tree.At(name) == nil { // it is needed under a second name
				f.addLink(name, first)
			}
			continue
		}
		f.placed[realPath] = name
		if err := f.addApp(name, node); err != nil {
			return err
		}
		own := p
		if p.Needs[realPath] == nil {
			own = f.machine.Load(found, p)
		}
		if err := f.follow(own, realPath); err != nil {
			return err
		}
	}
	return nil
}

// isOwn reports whether a library on the build machine is the user's, and so should be bundled.
// glibc is never bundled, since it works only with the loader of its own release.
func (f ownLibraryFinder) isOwn(needed, realPath string) bool {
	glibc := []string{"ld-*", "c", "m", "mvec", "dl", "pthread", "rt", "util", "resolv", "anl"}
	// The program may have been built against another copy of ROCm, so a name that --rocm has counts too.
	isROCms := loader.ComponentOf(f.closure.rules, needed) != "" ||
		f.rocm.byName[strings.ToLower(needed)] != nil && !loader.IsSystem(f.closure.rules, needed, false) ||
		strings.HasPrefix(realPath, f.machine.Tree.RealPath(f.rocm.Dir)+"/")
	isSystems := loader.IsSystemDir(tree.Dir(realPath)) || loader.IsOneOf(needed, f.system) || loader.IsOneOf(needed, glibc) ||
		loader.IsSystem(f.closure.rules, needed, true) && f.machine.Behind(realPath).Windows
	return !isROCms && !isSystems && !strings.Contains(needed, "/")
}
