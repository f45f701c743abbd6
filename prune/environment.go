package prune

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// A Variable is an environment variable to set. If IsList is true, Values are
// prepended to the variable's current value. Otherwise the single value
// replaces it.
type Variable struct {
	Name   string
	Values []string
	IsList bool
}

// Environment returns the variables with which builds and programs find the ROCm tree or the bundle in
// dir. It names only what the tree has. onWarning may be nil.
//
// As in AMD's instructions, only ROCm's bin and lib come onto the search paths, so that its copies of
// clang, libgomp and common headers replace nobody's own. For programs that need its libomp.so,
// Environment makes a directory with just a link to that.
func Environment(dir string, onWarning func(string)) ([]Variable, error) {
	warn := text.OrSilence(onWarning)
	rocm, err := findROCmDirs(dir)
	if err != nil {
		return nil, err
	}
	var variables []Variable
	set := func(name string, values ...string) {
		if len(values) > 0 {
			variables = append(variables, Variable{name, values[:1], false})
		}
	}
	prepend := func(name string, values ...string) {
		if len(values) > 0 {
			variables = append(variables, Variable{name, values, true})
		}
	}
	set("ROCM_PATH", rocm.root)
	set("ROCM_HOME", rocm.root)
	set("HIP_PATH", rocm.root)
	set("HIP_PLATFORM", "amd")
	set("HIP_CLANG_PATH", rocm.existing("llvm/bin", path.Join(rocm.lib, "llvm/bin"))...)
	set("HIP_INCLUDE_PATH", rocm.existing("include")...)
	set("HIP_LIB_PATH", rocm.existing(rocm.lib)...)
	set("HIP_DEVICE_LIB_PATH", rocm.existing(path.Join(rocm.lib, "llvm/amdgcn/bitcode"))...)
	prepend("PATH", rocm.existing(rocm.bin)...)
	prepend("CMAKE_PREFIX_PATH", rocm.root)
	prepend("PKG_CONFIG_PATH", rocm.existing(path.Join(rocm.lib, "pkgconfig"), "share/pkgconfig")...)
	if runtime.GOOS != "windows" {
		openMP, err := rocm.openMPDir()
		if err != nil {
			warn("programs will find ROCm's libomp.so only by their own run path, " +
				"since no link to it can be made: " + err.Error())
		}
		prepend("LD_LIBRARY_PATH", append(rocm.existing(rocm.lib), openMP...)...)
	}
	if hip := rocm.matching(path.Join(rocm.bin, "amdhip64*.dll")); len(hip) > 0 {
		warn(fmt.Sprintf("Windows looks in System32 before PATH, so a program may get the driver's %s and not this one; "+
			`put that file beside the program, with amd_comgr and rocm_kpack, or use "rocm-prune bundle"`, path.Base(hip[0])))
	}
	return variables, nil
}

// rocmDirs tells where a ROCm tree or a bundle has its programs and its libraries.
type rocmDirs struct {
	root     string // absolute
	bin, lib string // relative to root
}

func findROCmDirs(dir string) (rocmDirs, error) {
	root, err := osfile.Absolute(dir)
	if err != nil {
		root = dir // dir does not exist, which is reported below
	}
	rocm := rocmDirs{root: root, bin: "bin", lib: "lib"}
	list, err := receipt.Load(root, receipt.BundlePath)
	if err != nil && rocm.existing("share") != nil {
		return rocm, fault.Unfit("%w", err).WithHint("unpack the bundle again")
	}
	if list != nil {
		rocm.bin = check.BundleProgramDir(list.Bundle)
		rocm.lib = rocm.bin
	}
	if rocm.existing(rocm.lib, rocm.bin) == nil {
		return rocm, explainNoROCm(dir, rocm.existing(".") != nil)
	}
	if part := unsearchablePart(root); part != "" {
		return rocm, fault.Usage("%s has %s in it, which search paths cannot hold", root, part).
			WithHint("move it, or name it by a symlink with a plainer path")
	}
	return rocm, nil
}

// loaderSyntax matches what glibc splits LD_LIBRARY_PATH at, or expands in it.
var loaderSyntax = regexp.MustCompile(`[:;]|\$((ORIGIN|LIB|PLATFORM)\b|\{(ORIGIN|LIB|PLATFORM)\})`)

// unsearchablePart returns a part of a directory's path that has a meaning in a search path, or "".
func unsearchablePart(dir string) string {
	if runtime.GOOS != "windows" {
		return loaderSyntax.FindString(dir)
	}
	if strings.Contains(dir, ";") {
		return ";"
	}
	return ""
}

// existing returns the absolute paths of those of the directories that exist.
func (r rocmDirs) existing(names ...string) (paths []string) {
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(r.root, name)); err == nil && info.IsDir() {
			paths = append(paths, filepath.Join(r.root, name))
		}
	}
	return paths
}

// matching returns the paths below the root that match a pattern.
func (r rocmDirs) matching(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(r.root), pattern) // our patterns are valid
	return names
}

// explainNoROCm returns the error for a directory that has neither lib nor bin.
func explainNoROCm(dir string, exists bool) error {
	if err := stage.Unfinished(dir, fault.ErrUsage); err != nil {
		return err
	}
	if !exists {
		return fault.Usage("there is no directory %s", dir).WithHint("name the directory that ROCm was installed into")
	}
	return fault.Usage("%s is not a ROCm tree: it has neither lib nor bin", dir).WithHint("name the directory that was given to -C")
}
