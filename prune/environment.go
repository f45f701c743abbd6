package prune

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
)

// A Variable is an environment variable to set. If IsList is true, Values are
// prepended to the variable's current value. Otherwise the single value
// replaces it.
type Variable struct {
	Name   string
	Values []string
	IsList bool
}

// Environment returns the variables with which builds and programs find the ROCm
// tree in dir. It names only what the tree has. onWarning may be nil.
func Environment(dir string, onWarning func(string)) ([]Variable, error) {
	warn := setup.OrSilence(onWarning)
	root, err := osfile.Absolute(dir)
	if err != nil {
		root = dir // dir does not exist, which is reported below
	}
	existing := func(names ...string) (paths []string) {
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(root, name)); err == nil && info.IsDir() {
				paths = append(paths, filepath.Join(root, name))
			}
		}
		return paths
	}
	// glibc also splits LD_LIBRARY_PATH at a semicolon.
	splits := strings.ContainsRune(root, os.PathListSeparator)
	switch {
	case existing("lib", "bin") == nil:
		return nil, explainNoROCm(dir, existing(".") != nil)
	case splits, strings.Contains(root, ";"):
		warn(root + " has a : or ; in it, which search paths cannot hold; move it, or name it by a symlink")
	}

	var variables []Variable
	set := func(name string, values ...string) {
		if len(values) > 0 {
			variables = append(variables, Variable{name, values[:1], false})
		}
	}
	prepend := func(name string, values ...string) {
		if len(values) > 0 && !splits {
			variables = append(variables, Variable{name, values, true})
		}
	}
	set("ROCM_PATH", root)
	set("ROCM_HOME", root)
	set("HIP_PATH", root)
	set("HIP_PLATFORM", "amd")
	set("HIP_CLANG_PATH", existing("llvm/bin", "lib/llvm/bin")...)
	set("HIP_INCLUDE_PATH", existing("include")...)
	set("HIP_LIB_PATH", existing("lib")...)
	set("HIP_DEVICE_LIB_PATH", existing("lib/llvm/amdgcn/bitcode")...)
	prepend("PATH", existing("bin", "lib/llvm/bin")...)
	prepend("CMAKE_PREFIX_PATH", root)
	hip, _ := fs.Glob(os.DirFS(root), "bin/amdhip64*.dll")
	if len(hip) > 0 {
		warn(fmt.Sprintf("Windows looks in System32 before PATH, so a program may get the driver's %s and not this one; "+
			`put that file beside the program, with amd_comgr and rocm_kpack, or use "rocm-prune bundle"`, path.Base(hip[0])))
	}
	if runtime.GOOS != "windows" {
		openMP, _ := fs.Glob(os.DirFS(root), "lib/llvm/lib/*-linux-gnu") // the pattern is valid
		prepend("LD_LIBRARY_PATH", existing(slices.Concat([]string{"lib", "lib/llvm/lib"}, openMP, []string{"lib/rocm_sysdeps/lib"})...)...)
	}
	prepend("LIBRARY_PATH", existing("lib")...)
	// CMake leaves a directory out of a program's run path if the linker searches
	// that directory by default, which includes those in LIBRARY_PATH. Since
	// CMake 3.27, these variables exempt ROCm's lib from that rule.
	for _, language := range []string{"C", "CXX", "HIP"} {
		set("CMAKE_"+language+"_IMPLICIT_LINK_DIRECTORIES_EXCLUDE", existing("lib")...)
	}
	prepend("CPATH", existing("include")...)
	prepend("PKG_CONFIG_PATH", existing("lib/pkgconfig", "share/pkgconfig")...)
	return variables, nil
}

// explainNoROCm returns the error for a directory that has neither lib nor bin.
func explainNoROCm(dir string, exists bool) error {
	if err := install.Unfinished(dir, fault.ErrUsage); err != nil {
		return err
	}
	if !exists {
		return fault.Usage("there is no directory %s", dir).WithHint("name the directory that ROCm was installed into")
	}
	return fault.Usage("%s is not a ROCm tree: it has neither lib nor bin", dir).WithHint("name the directory that was given to -C")
}
