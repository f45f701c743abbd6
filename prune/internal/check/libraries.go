package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

var (
	errEmpty = errors.New("it is empty")
	errStump = errors.New("it is cut short")
)

// checkLibraries loads each program, and then each library that none of them loads.
func (c *checker) checkLibraries(ctx context.Context) error {
	programs, libraries := c.findBinaries(ctx)
	c.loader.ProgramDirs = c.windowsProgramDirs(programs, libraries)
	needs := map[string][]loader.Need{}
	host := loader.NewProcess() // for libraries that are opened at run time
	for _, name := range programs {
		p := loader.NewProcess()
		c.load(p, name, needs)
		if c.IsBundle {
			host.Absorb(p)
		}
	}
	for _, name := range libraries {
		if _, loaded := needs[name]; !loaded {
			c.load(host.Fork(), name, needs)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		c.result.Binaries = append(c.result.Binaries, Binary{Path: name, Needs: needs[name]})
	}
	slices.Sort(c.result.System)
	c.result.System = slices.Compact(c.result.System)
	c.result.nameAllUnknown()
	return context.Cause(ctx)
}

func (c *checker) findBinaries(ctx context.Context) (programs, libraries []string) {
	for _, name := range c.names {
		o, err := c.loader.Object(name)
		node := c.Tree.At(name)
		switch {
		case ctx.Err() != nil:
			return nil, nil
		case err != nil:
			c.damaged(name, err)
		case isStump(name, node) && node.Size == 0:
			c.damaged(name, errEmpty)
		case isStump(name, node):
			c.damaged(name, errStump)
		case o != nil && o.IsProgram:
			programs = append(programs, name)
		case o != nil:
			libraries = append(libraries, name)
		}
		if o != nil {
			c.checkRunPath(o, name)
		}
	}
	return programs, libraries
}

// isStump reports whether a file is a binary that is cut too short to tell by its content.
func isStump(name string, node *tree.Node) bool {
	const magic = "\x7fELF"
	if !node.IsFile() || node.Size >= int64(len(magic)) {
		return false
	}
	extension := strings.ToLower(path.Ext(name))
	isExecutable := node.Mode&0o100 != 0 && (extension == "" || node.Size > 0) // an empty script is no fault
	if !isExecutable && extension != ".exe" && !loader.IsLibraryFile(name) {
		return false
	}
	content, err := os.ReadFile(node.Disk)
	return err == nil && (strings.HasPrefix(magic, string(content)) || extension != "" && string(content) == "M")
}

// windowsProgramDirs returns where the programs lie that may open a DLL. A tree of
// libraries alone is used by a program that is put beside the topmost.
func (c *checker) windowsProgramDirs(programs, libraries []string) (dirs []string) {
	topmost := tree.Topmost(libraries, func(name string) bool { return c.loader.Behind(name).Windows })
	for _, name := range programs {
		if c.loader.Behind(name).Windows && !slices.Contains(dirs, tree.Dir(name)) {
			dirs = append(dirs, tree.Dir(name))
		}
	}
	if len(dirs) == 0 {
		return []string{tree.Dir(topmost)}
	}
	return dirs
}

// load loads root into p, and adds to needs where each library was found.
func (c *checker) load(p *loader.Process, root string, needs map[string][]loader.Need) {
	c.loader.Load(p, root)
	// The root first: where its run path is wrong, all else follows from that.
	for _, name := range append([]string{root}, slices.Sorted(maps.Keys(p.Needs))...) {
		if _, known := needs[name]; !known || name == root {
			needs[name] = p.Needs[name]
		}
		for _, need := range p.Needs[name] {
			if need.Path == "" {
				c.unresolved(name, root, need.Name)
			}
		}
	}
}

// unresolved reports a library that the object at name does not find in the tree.
func (c *checker) unresolved(name, root, needed string) {
	o, why := c.loader.Behind(name), c.excuseFor(name)
	if c.excuseFor(root) == isOnlyOptional {
		why = isOnlyOptional
	}
	elsewhere := c.findByName(o, needed)
	dest, node := c.Tree.Resolve(elsewhere)
	switch {
	case loader.IsSystem(c.Rules, needed, o.Windows) || loader.IsOneOf(needed, c.System):
		if o.Windows {
			needed = strings.ToLower(needed)
		}
		c.result.System = append(c.result.System, needed)
		if c.IsBundle && c.loader.Suits(o, elsewhere) && !c.isAMDs(dest) {
			c.warn(Finding{Path: name, Problem: fmt.Sprintf("cannot reach %s, and so needs the system's %s", elsewhere, needed)})
		}
	case elsewhere == "":
		before := len(c.result.Faults)
		c.missing(Finding{Path: name, Problem: fmt.Sprintf("needs %s, which is neither in the tree nor a known part of the system", needed)}, why, needed)
		if len(c.result.Faults) > before && c.result.Faults[before].Remedy == "" {
			c.result.unknown = append(c.result.unknown, unknownLibrary{needed, before})
		}
	case node == nil:
		c.missing(Finding{Path: name, Problem: fmt.Sprintf("needs %s, which links to %s, and that is missing", needed, cmp.Or(dest, "a place outside the tree"))}, why, dest, needed)
	case !c.loader.Suits(o, elsewhere):
		c.missing(Finding{Path: name, Problem: fmt.Sprintf("needs %s, but %s is not a library that it can load", needed, elsewhere)}, why, dest)
	case o.Windows:
		c.flaw(Finding{name, fmt.Sprintf("cannot reach %s, which is not beside the program", elsewhere), "put the two in one directory"}, why)
	default:
		c.unreachable(name, root, elsewhere, why)
	}
}

// findByName returns a path that has a needed library's name, at best one that suits.
func (c *checker) findByName(o *object.Object, needed string) (found string) {
	for _, name := range c.byName[strings.ToLower(path.Base(needed))] {
		if (o.Windows || path.Base(name) == path.Base(needed)) && !c.loader.Suits(o, found) {
			found = name
		}
	}
	return found
}
