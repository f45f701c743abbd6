package loader

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// An Environment is all that steers the search beside the binaries themselves. The zero
// value stands for any user's machine: only $ORIGIN leads into the tree.
type Environment struct {
	Root        string   // the tree's absolute path, if absolute paths are to lead into it
	WorkDir     string   // where relative paths start; if empty, they lead nowhere
	LibraryPath []string // from LD_LIBRARY_PATH
	ProgramDirs []string // on Windows, where the imports of a DLL are found that is opened at run time

	Cache     map[string][]string // the system's libraries, by ld.so.cache
	HasSystem bool                // the tree is this machine, so a library that is not in it is missing
	CPULevel  int                 // as in x86-64-v3
}

// ThisMachine returns the environment of this process, for a [tree.OnDemand].
func ThisMachine() Environment {
	cache, _ := os.ReadFile("/etc/ld.so.cache") // glibc also goes on without it
	env := Environment{Root: "/", Cache: parseCache(cache), HasSystem: true}
	env.WorkDir, _ = os.Getwd() // if it is gone, nothing is found there
	if list := os.Getenv("LD_LIBRARY_PATH"); list != "" {
		env.LibraryPath = strings.Split(strings.ReplaceAll(list, ";", ":"), ":")
	}
	if cpu.X86.HasAVX512VL {
		env.CPULevel = 4
	} else if cpu.X86.HasAVX2 {
		env.CPULevel = 3
	}
	return env
}

// subdirectories returns where below each directory glibc looks, best first. Every CPU
// that runs ROCm has level 2.
func (e *Environment) subdirectories() []string {
	all := []string{"glibc-hwcaps/x86-64-v4", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v2", ""}
	return all[4-max(2, e.CPULevel):]
}

// systemDirs returns those that are built into the loaders of the common distributions.
func systemDirs() []string {
	return []string{"/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"}
}

// IsSystemDir reports whether glibc searches a directory of a [tree.OnDemand] by itself.
func IsSystemDir(dir string) bool { return slices.Contains(systemDirs(), "/"+dir) }

// Expand returns those entries of a search path that lead into the tree, as paths of the
// tree. $ORIGIN is the directory of the path at.
func (e *Environment) Expand(entries []string, at string) (inside []string) {
	for _, entry := range entries {
		entry = strings.Replace(cmp.Or(entry, "."), "${ORIGIN}", "$ORIGIN", 1) + "/"
		rest, isInside := strings.CutPrefix(entry, "$ORIGIN/")
		if isInside {
			rest = tree.Dir(at) + "/" + rest
		} else if e.Root != "" {
			if e.WorkDir != "" && !path.IsAbs(entry) {
				entry = e.WorkDir + "/" + entry
			}
			rest, isInside = strings.CutPrefix(entry, strings.TrimSuffix(e.Root, "/")+"/")
		}
		if isInside {
			inside = append(inside, strings.Trim(rest, "/"))
		}
	}
	return inside
}

// FromOrigin returns the entry of a run path by which the object at a path reaches
// a directory of its tree.
func FromOrigin(at, dir string) string {
	return strings.TrimSuffix("$ORIGIN/"+tree.Relative(tree.Dir(at), dir), "/.")
}

// Show spells a path of the tree for a message.
func (e *Environment) Show(name string) string {
	if e.HasSystem {
		return tree.OnDisk(name)
	}
	return name
}
