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
// It also adds the programs' likely plug-ins. It returns their paths in the bundle, and the paths on
// disk of those that --drop has left out.
func (d *draft) addOwnLibraries(system []string) (plugIns, leftOut []string, err error) {
	f := &ownLibraryFinder{draft: d, system: system, placed: map[string]string{}, isGiven: map[string]bool{}}
	for _, name := range d.tree.Names() {
		f.isGiven[strings.ToLower(path.Base(name))] = true
		if o, _ := d.loader.Object(name); o != nil {
			f.placed[d.machine.Tree.RealPath(d.tree.At(name).Disk)] = name
		}
	}
	var programs []*loader.Process
	for _, app := range slices.Sorted(maps.Keys(f.placed)) {
		if d.machine.Behind(app) == nil {
			continue
		}
		p := d.machine.Load(app)
		if err := f.follow(p, app); err != nil {
			return nil, nil, err
		}
		if d.machine.Behind(app).IsProgram && !loader.IsSystemDir(tree.Dir(app)) {
			programs = append(programs, p)
		}
	}
	for _, p := range programs {
		if err := f.addPlugIns(p); err != nil {
			return nil, nil, err
		}
	}
	return text.SortedSet(f.plugIns), text.SortedSet(f.leftOut), nil
}

// An ownLibraryFinder is the state of addOwnLibraries.
type ownLibraryFinder struct {
	*draft
	system  []string
	placed  map[string]string // where in the bundle each real path of the build machine lies
	isGiven map[string]bool   // the base names of the files in APP, in lower case

	plugIns, leftOut []string // the results of addOwnLibraries
}

// follow adds the user's libraries that a member of a process needs, and then those that they need.
func (f *ownLibraryFinder) follow(p *loader.Process, member string) error {
	for _, need := range p.Needs[member] {
		// A library beside the binary counts as the user's even if the run path does not lead to it.
		found := cmp.Or(need.Path, path.Join(tree.Dir(member), need.Name))
		if !f.isWanted(member, need.Name, found) {
			continue
		}
		if _, err := f.add(p, member, found); err != nil {
			return err
		}
	}
	return nil
}

// isWanted reports whether the bundle still lacks a library of the user's that a binary would load
// from the path found.
func (f *ownLibraryFinder) isWanted(member, file, found string) bool {
	realPath, _ := f.machine.Tree.Resolve(found)
	return f.machine.Suits(f.machine.Behind(member), found) &&
		f.isOwn(file, realPath) && !f.isGiven[strings.ToLower(file)]
}

// add adds the library that a member of a process loads from the path found, with the libraries that it
// needs. It returns the library's path in the bundle.
func (f *ownLibraryFinder) add(p *loader.Process, member, found string) (name string, err error) {
	// A library below the binary's directory keeps its place, so that $ORIGIN/sub still leads to it.
	name = path.Join(f.layout.programDir(), path.Base(found))
	if below, isBelow := strings.CutPrefix(found, tree.Dir(member)+"/"); isBelow {
		name = path.Join(tree.Dir(f.placed[member]), below)
	}
	realPath, node := f.machine.Tree.Resolve(found)
	if first := f.placed[realPath]; first != "" {
		if path.Base(first) != path.Base(name) && f.tree.At(name) == nil { // it is loaded under a second name
			f.addLink(name, first)
		}
		return first, nil
	}
	f.placed[realPath] = name
	if err := f.addApp(name, node); err != nil {
		return "", err
	}
	if p.Needs[realPath] == nil {
		p = f.machine.Load(found, p)
	}
	return name, f.follow(p, realPath)
}

// isOwn reports whether a library on the build machine is the user's, and so should be bundled.
// glibc is never bundled, since it works only with the loader of its own release.
func (f *ownLibraryFinder) isOwn(needed, realPath string) bool {
	glibc := []string{"ld-*", "c", "m", "mvec", "dl", "pthread", "rt", "util", "resolv", "anl"}
	// The program may have been built against another copy of ROCm, so a name that --rocm has counts too.
	isROCms := loader.ComponentOf(f.closure.rules, needed) != "" ||
		f.rocm.byName[strings.ToLower(needed)] != nil && !loader.IsSystem(f.closure.rules, needed, false) ||
		strings.HasPrefix(realPath, f.machine.Tree.RealPath(f.rocm.Dir)+"/")
	isSystems := loader.IsSystemDir(tree.Dir(realPath)) || loader.IsOneOf(needed, f.system) || loader.IsOneOf(needed, glibc) ||
		loader.IsSystem(f.closure.rules, needed, true) && f.machine.Behind(realPath).Windows
	return !isROCms && !isSystems && !strings.Contains(needed, "/")
}
