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
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

var (
	errEmpty     = errors.New("it is empty")
	errTruncated = errors.New("it is cut short")
)

// loadAll builds a process for each program, and then for each library that is not part of a
// process yet.
func (c *checker) loadAll(ctx context.Context) {
	programs, libraries := c.findBinaries(ctx)
	c.loader.ProgramDirs = c.windowsProgramDirs(programs, libraries)
	needs := map[string][]loader.Need{} // of each binary, as the first process that loads it finds them
	add := func(p *loader.Process) {
		c.processes, needs[p.Members[0]] = append(c.processes, p), nil
		for member, own := range p.Needs {
			if needs[member] == nil {
				needs[member] = own
			}
		}
	}
	for _, name := range programs {
		add(c.loader.Load(name))
	}
	var hosts []*loader.Process
	if c.IsBundle { // its remaining libraries count as plug-ins of its programs
		hosts = c.processes
	}
	for _, name := range libraries {
		if needs[name] == nil {
			add(c.loader.Load(name, hosts...))
		}
	}
	objects := map[string]*object.Object{}
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		c.result.Binaries = append(c.result.Binaries, Binary{Path: name, Needs: needs[name]})
		objects[name] = c.loader.Behind(name)
	}
	c.componentLibraries = loader.ComponentLibraries(c.Rules, c.Prefix, objects)
	if c.IsBundle { // its paths are not ROCm's, and each of its libraries was taken for a reason
		for name := range objects {
			c.componentLibraries[name] = loader.IsLibraryFile(name)
		}
	}
}

// someProcess reports whether one of the processes that load a binary passes a test.
func (c *checker) someProcess(member string, test func(*loader.Process) bool) bool {
	return slices.ContainsFunc(c.processes, func(p *loader.Process) bool { return p.Needs[member] != nil && test(p) })
}

// isLoadedByUser reports whether a program or a plug-in of the user's loads a library, even indirectly.
func (c *checker) isLoadedByUser(library string) bool {
	return c.someProcess(library, func(p *loader.Process) bool { return c.isUsers(p.Members[0]) })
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
		case isTruncatedBinary(name, node) && node.Size == 0:
			c.damaged(name, errEmpty)
		case isTruncatedBinary(name, node):
			c.damaged(name, errTruncated)
		case o != nil && o.IsProgram:
			programs = append(programs, name)
		case o != nil:
			libraries = append(libraries, name)
		}
	}
	return programs, libraries
}

// isTruncatedBinary reports whether a file should be a binary, by its name or mode, but is truncated to less
// than the four bytes of ELF's magic number.
func isTruncatedBinary(name string, node *tree.Node) bool {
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

// windowsProgramDirs returns the directories of the Windows programs, in which Windows looks for
// DLLs. If the tree has no such program, it assumes that one will be put beside the DLL nearest to
// the root.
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
