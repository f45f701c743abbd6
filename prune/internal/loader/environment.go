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

// An Environment holds the settings outside the binaries that affect the search for libraries. The
// zero value stands for an unknown machine, on which only run paths with $ORIGIN lead into the
// tree.
type Environment struct {
	Root        string   // the tree's absolute path; if empty, no absolute path leads into the tree
	WorkDir     string   // where relative paths start; if empty, they lead nowhere
	LibraryPath []string // from LD_LIBRARY_PATH
	ProgramDirs []string // on Windows, where a DLL that is opened at run time finds its imports

	Cache      map[string][]string // the system's libraries, by ld.so.cache
	SystemDirs []string            // where the loader looks after ld.so.cache; see [Loader.UseInterpreter]
	// The tree is this machine's file system, so a library outside the tree does not exist.
	HasSystem bool
	CPULevel  int // the x86-64 feature level, such as 3 for x86-64-v3
}

// ThisMachine returns the environment of this process, for a [tree.OnDemand].
func ThisMachine() Environment {
	cache, _ := os.ReadFile("/etc/ld.so.cache") // glibc also works without the cache
	env := Environment{Root: "/", Cache: parseCache(cache), SystemDirs: systemDirs(), HasSystem: true}
	env.WorkDir, _ = os.Getwd() // without a working directory, relative paths find nothing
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

// subdirectories returns the subdirectories that glibc tries in each search directory, best first.
// Every CPU that runs ROCm supports x86-64-v2.
func (e *Environment) subdirectories() []string {
	all := []string{"glibc-hwcaps/x86-64-v4", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v2", ""}
	return all[4-max(2, e.CPULevel):]
}

// systemDirs returns the default search directories of the common distributions' loaders.
func systemDirs() []string {
	return []string{"/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"}
}

// IsSystemDir reports whether some distribution's glibc searches a directory of a [tree.OnDemand] by itself.
func IsSystemDir(dir string) bool { return slices.Contains(systemDirs(), "/"+dir) }

// Expand converts the entries of a search path to paths of the tree, and omits the entries that
// lead outside it. at is the path of the binary, whose directory replaces $ORIGIN.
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

// FromOrigin returns the run path entry, such as $ORIGIN/../lib, with which the binary whose path
// is at reaches the directory dir of the same tree.
func FromOrigin(at, dir string) string {
	return strings.TrimSuffix("$ORIGIN/"+tree.Relative(tree.Dir(at), dir), "/.")
}

// Show formats a path of the tree for a message.
func (e *Environment) Show(name string) string {
	if e.HasSystem {
		return tree.OnDisk(name)
	}
	return name
}
