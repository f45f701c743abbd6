package check

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// maxWindowsPath is MAX_PATH, in UTF-16 units and with the zero at the end.
const maxWindowsPath = 260

// FindDeepKernels reports whether the full path of a kernel file in a Windows tree exceeds
// MAX_PATH. dir is the tree's absolute path, and names holds all paths below dir.
func FindDeepKernels(rs *rules.Rules, dir string, names []string) (f Finding, found bool) {
	if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(path.Ext(name), ".dll") }) {
		return Finding{}, false
	}
	deepest, longest := "", maxWindowsPath-1
	for _, name := range names {
		if length := len(utf16.Encode([]rune(dir + "/" + name))); length > longest && rs.Classify(name).Target != "" {
			deepest, longest = name, length
		}
	}
	return Finding{
		Path:    deepest,
		Problem: fmt.Sprintf("has a full path of %d characters, and on Windows ROCm crashes on a kernel whose path has %d or more", longest, maxWindowsPath),
		Remedy:  "use a directory whose path is shorter by " + text.Count(longest-maxWindowsPath+1, "character"),
	}, deepest != ""
}

// checkPathLengths reports kernels that lie too deep. On another system that is only a warning, since
// the tree will get another path before Windows runs it.
func (c *checker) checkPathLengths() {
	f, found := FindDeepKernels(c.Rules, c.Dir, c.names)
	switch {
	case found && runtime.GOOS == "windows":
		c.about(c.gpusOfPath(f.Path), func() { c.fault(f) })
	case found:
		c.warn(f)
	}
}

// checkCompilerDLL reports a HIP DLL that has no comgr DLL beside it. HIP opens comgr when it
// starts. No import table names comgr, so people who copy DLLs by hand tend to forget it.
func (c *checker) checkCompilerDLL() {
	comgr := []string{"amd_comgr*"}
	isComgr := func(file string) bool { return loader.IsOneOf(file, comgr) }
	isSystems := slices.ContainsFunc(c.System, isComgr)
	for _, hip := range c.findLibraries([]string{"amdhip64"}) {
		o := c.loader.Behind(hip)
		isBeside := slices.ContainsFunc(c.findLibraries(comgr), func(name string) bool {
			return tree.Dir(name) == tree.Dir(hip) || slices.Contains(c.loader.ProgramDirs, tree.Dir(name))
		})
		// An install or a bundle has a list of its files, so checkReceipt reports a lost comgr
		// there.
		if !o.Windows || isBeside || isSystems || c.Receipt != nil || c.IsBundle || slices.ContainsFunc(o.Needed, isComgr) {
			continue
		}
		const remedy = `copy that DLL from ROCm's bin too, or use "rocm-prune bundle"`
		named, _ := o.ReadMentions(func(file string) bool { return strings.HasPrefix(file, "amd_comgr") })
		if len(named) > 0 {
			c.fault(Finding{hip, "opens " + named[0] + " at its start, which is not beside it", remedy})
		} else {
			c.warn(Finding{hip, "has no amd_comgr DLL beside it, which HIP opens at its start", remedy})
		}
	}
}
