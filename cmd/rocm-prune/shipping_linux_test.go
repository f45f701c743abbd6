package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// TestShippingScripts runs the scenarios of bundle, rebundle, check, doctor and env. Beside
// testscript's own commands, they have:
//
//	status N COMMAND...      exec, with a required exit status
//	cc OUTPUT ARGUMENTS...   compile a program, or a library if OUTPUT has .so in its name
//	gpucode FILE TARGET...   write C for GPU code
//	kernels DIR TARGET...    give the ROCm in DIR rocBLAS's kernels
//	packs DIR KIND TARGET... give it packs
//	gpus VERSION...          give the machine GPUs, by the driver's numbers
//
// Each starts with the C files of sources.
func TestShippingScripts(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc", "readelf", "tar", "unzip")
	testscript.Run(t, testscript.Params{
		Dir: "testdata/ship", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) (err error) {
			env.Vars = append(env.Vars, "ROCM_PRUNE_SYSFS="+env.WorkDir+"/sys", "XDG_CACHE_HOME="+env.WorkDir+"/cache")
			env.Vars = append(env.Vars, "FORMATS="+repository(t)+"/testdata/formats", "ORIGIN=$ORIGIN")
			for name, code := range sources() {
				err = errors.Join(err, os.WriteFile(filepath.Join(env.WorkDir, name), []byte(code), 0o644))
			}
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": scriptStatus, "cc": scriptCompile, "gpucode": scriptGPUCode,
			"kernels": scriptKernels, "packs": scriptPacks, "gpus": scriptGPUs,
		},
	})
}

func sources() map[string]string {
	return map[string]string{
		"empty.c": "",
		"main.c":  "int main() { return 0; }",
		"go.c":    "int go() { return 0; }",
		"calls.c": "int go(); int main() { return go(); }",
		"opens.c": "#include <dlfcn.h>\n#define TEXT(x) #x\n#define QUOTED(x) TEXT(x)\n" +
			"int go() { return !dlopen(QUOTED(NAME), RTLD_NOW); }",
		"blas.c": splitLibrary("blas"),
		"fft.c":  splitLibrary("fft"),
	}
}

// splitLibrary returns C whose go() looks for its gfx1151 pack as AMD's loader does, and gives 0 if
// it is there.
func splitLibrary(kind string) string {
	reference := sample.PackReference("../.kpack/" + kind + "_lib_@GFXARCH@.kpack")
	return "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n" +
		"static " + sample.InC("reference", ".rocm_kpack_ref", reference) + fmt.Sprintf(`
		int go() {
			char path[4200];
			const char *volatile start = (const char *)reference;
			Dl_info self;
			dladdr(reference, &self);
			realpath(self.dli_fname, path);
			strcpy(strrchr(path, '/') + 1, start + %d);
			strcpy(strchr(path, '@'), "gfx1151.kpack");
			return !fopen(path, "rb");
		}`, strings.Index(string(reference), "../.kpack"))
}

func scriptCompile(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[0])), 0o755))
	flags := []string{"-w", "-Wl,--no-as-needed,--allow-shlib-undefined,--enable-new-dtags"}
	if name := filepath.Base(args[0]); strings.Contains(name, ".so") {
		flags = append(flags, "-shared", "-fPIC", "-Wl,-soname,"+name)
	}
	ts.Check(ts.Exec("gcc", append(append(flags, "-o"), args...)...))
}

func scriptWrite(ts *testscript.TestScript, name, content string) {
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(name)), 0o755))
	ts.Check(os.WriteFile(ts.MkAbs(name), []byte(content), 0o644))
}

func scriptGPUCode(ts *testscript.TestScript, _ bool, args []string) {
	scriptWrite(ts, args[0], sample.InC("code", ".hip_fatbin", sample.OffloadBundle(args[1:]...)))
}

func scriptKernels(ts *testscript.TestScript, _ bool, args []string) {
	for _, target := range args[1:] {
		dir := args[0] + "/lib/rocblas/library/" + target
		scriptWrite(ts, dir+"/TensileLibrary_lazy_"+target+".dat", "\x80") // an empty msgpack map
		scriptWrite(ts, dir+"/Kernels.so-000-"+target+".hsaco", "code")
	}
}

func scriptPacks(ts *testscript.TestScript, _ bool, args []string) {
	for _, target := range args[2:] {
		scriptWrite(ts, fmt.Sprintf("%s/.kpack/%s_lib_%s.kpack", args[0], args[1], target), "code")
	}
}

func scriptGPUs(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.RemoveAll(ts.MkAbs("sys")))
	for node, version := range append([]string{"0"}, args...) { // the first node is the CPU
		name := fmt.Sprintf("sys/class/kfd/kfd/topology/nodes/%d/properties", node)
		scriptWrite(ts, name, "gfx_target_version "+version+"\ndrm_render_minor 999\ncwsr_size 1\n")
	}
}
