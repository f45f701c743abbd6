package check

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

var (
	errEmpty = errors.New("it is empty")
	errStump = errors.New("it is cut short")
)

// loadAll loads each program, and then each library that none of them loads.
func (c *checker) loadAll(ctx context.Context) {
	programs, libraries := c.findBinaries(ctx)
	c.loader.ProgramDirs = c.windowsProgramDirs(programs, libraries)
	needs := map[string][]loader.Need{}
	var hosts []*loader.Process // in a bundle, the programs are what opens the other libraries
	for i, name := range slices.Concat(programs, libraries) {
		if i == len(programs) && c.IsBundle {
			hosts = c.processes
		}
		if i >= len(programs) && needs[name] != nil {
			continue
		}
		p := c.loader.Load(name, hosts...)
		c.processes, needs[name] = append(c.processes, p), nil
		for member, own := range p.Needs {
			if needs[member] == nil {
				needs[member] = own
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		c.result.Binaries = append(c.result.Binaries, Binary{Path: name, Needs: needs[name]})
	}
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
