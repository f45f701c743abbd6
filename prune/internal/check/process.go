package check

import (
	"maps"
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
)

// A process is a binary with all that the loader brings in for it.
type process struct {
	members []string        // real paths in the tree, with the binary itself first
	outside map[string]bool // the names of the libraries that the tree lacks
}

func (c *checker) processOf(root string) process {
	p := process{members: []string{root}, outside: map[string]bool{}}
	isMember := map[string]bool{root: true}
	for i := 0; i < len(p.members); i++ {
		for _, need := range c.result.needsOf(p.members[i]) {
			realPath, _ := c.Tree.Resolve(need.Path)
			if need.Path == "" {
				p.outside[need.Name] = true
			} else if !isMember[realPath] {
				isMember[realPath], p.members = true, append(p.members, realPath)
			}
		}
	}
	return p
}

// findProcesses returns those of the ELF programs, and those of the libraries that no
// program loads at its start, which can only be opened at run time.
func (c *checker) findProcesses() (programs, plugIns []process) {
	isLinked := map[string]bool{}
	for _, b := range c.result.Binaries {
		if o := c.loader.Behind(b.Path); !o.Windows && o.IsProgram && !loader.IsLibraryFile(b.Path) {
			p := c.processOf(b.Path)
			programs = append(programs, p)
			for _, member := range p.members {
				isLinked[member] = true
			}
		}
	}
	for _, b := range c.result.Binaries {
		if !isLinked[b.Path] && !c.loader.Behind(b.Path).Windows {
			plugIns = append(plugIns, c.processOf(b.Path))
		}
	}
	return programs, plugIns
}

func (p process) outsideNames() []string { return slices.Sorted(maps.Keys(p.outside)) }

// systemLibraries returns the names of all outside libraries that get loaded.
func (p process) systemLibraries() []string {
	names := slices.DeleteFunc(p.outsideNames(), isDynamicLoader)
	if p.outside["libstdc++.so.6"] {
		names = append(names, "libm.so.6", "libgcc_s.so.1")
	}
	return names
}

func isDynamicLoader(file string) bool {
	return loader.IsOneOf(file, []string{"ld-linux*", "ld-musl*", "ld64", "ld-lsb*"})
}
