package main

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

// aMachine gives a script the word gpus, which takes the driver's version of each, and one gfx1151 to start with.
const aMachine = `export ROCM_PRUNE_SYSFS=$PWD/sys
unset LD_LIBRARY_PATH ROCM_PRUNE_ENV ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES HSA_ENABLE_DXG_DETECTION HSA_OVERRIDE_GFX_VERSION
unset ROCBLAS_TENSILE_LIBPATH HIPBLASLT_TENSILE_LIBPATH ROCM_KPACK_DISABLE ROCM_KPACK_PATH ROCM_KPACK_PATH_PREFIX
gpus() {
	rm -rf sys; node=0
	for version in 0 "$@"; do
		mkdir -p sys/class/kfd/kfd/topology/nodes/$node
		printf 'gfx_target_version %s\ndrm_render_minor %s\ncwsr_size 1\n' $version $((127 + node)) >sys/class/kfd/kfd/topology/nodes/$node/properties
		node=$((node + 1))
	done
}
gpus 110501
`

// clinic returns a way to run scripts beside an install for gfx1151 in rocm, a program
// that needs it in app, and one that opens a backend in llama.
func clinic(t *testing.T) func(script string, status int, words ...string) string {
	run := workshop(t, map[string]string{
		"gpu.c":    sample.InC("code", ".hip_fatbin", sample.OffloadBundle("gfx1151")),
		"openmp.c": sample.InC("code", ".llvm.offloading", []byte("\x10\xff\x10\xad")),
		"pack.c":   sample.InC("reference", ".rocm_kpack_ref", []byte("\x81\xb2kpack_search_paths\x91\xa7a.kpack")),
		"partly.c": sample.InC("code", ".hip_fatbin", append(sample.OffloadBundle("gfx1151"), sample.OffloadBundle("gfx1150")...)),
	})
	run(`lib tree/lib/libamdhip64.so.7 ''; lib tree/lib/librocblas.so.5 "$GO" tree/lib/libamdhip64.so.7; kernels tree/lib gfx1151
		tar -c -C tree . | rocm-prune -t gfx1151 --kpack keep -C rocm
		app app/server gpu.c rocm/lib/librocblas.so.5
		build llama/cli 'int main() {}'; lib llama/libggml-hip.so '' gpu.c rocm/lib/librocblas.so.5
		lib cuda/libcuda.so.1 ''; lib llama/libggml-cuda.so '' cuda/libcuda.so.1`, 0)
	return func(script string, status int, words ...string) string {
		t.Helper()
		return run(aMachine+script, status, words...)
	}
}

// examine returns what doctor says, after a script, with the given arguments.
func examine(t *testing.T, run func(string, int, ...string) string, script, args string) (d prune.Diagnosis) {
	t.Helper()
	output := run("{ "+script+"\n} >setup.log 2>&1; rocm-prune doctor --json "+args+" 2>/dev/null || test $? = 3", 0)
	must(t, json.Unmarshal([]byte(output), &d))
	return d
}

func TestDoctorFindsEachBrokenStep(t *testing.T) {
	t.Parallel()
	run := clinic(t)
	const use = `eval "$(rocm-prune env rocm)"; `
	const other = `rm -rf other; cp -a rocm other; `
	version := func(number string) string {
		return "rm -rf versioned; cp -a tree versioned; mkdir versioned/.info; echo " + number + " >versioned/.info/version; "
	}
	for _, tt := range []struct{ why, script, args, link, want string }{
		{"a GPU", "gpus 110501 90010", "", "driver", "ok it shows 2 GPUs: gfx1151, gfx90a"},
		{"an old kernel", "sed -i /cwsr/d sys/class/kfd/kfd/topology/nodes/1/properties", "", "driver", "ok .*\nwarning .*crashes on gfx1151.*"},
		{"no GPU", "gpus", "", "driver", "broken .*modprobe amdgpu.*"},

		{"no variable", ":", "", "variables", "ok none hides.*"},
		{"a number too high", "export HIP_VISIBLE_DEVICES=1", "", "variables", "broken HIP_VISIBLE_DEVICES=1 hides every GPU.*-> unset HIP_VISIBLE_DEVICES"},
		{"the iGPU hidden", "gpus 90012 110501; export HIP_VISIBLE_DEVICES=1", "--rocm rocm", "install", "ok .* for gfx1151"},
		{"the wrong GPU chosen", "gpus 90012 110501; export HIP_VISIBLE_DEVICES=0", "--rocm rocm", "variables", "broken .*leaves only gfx90c.*HIP_VISIBLE_DEVICES=1"},
		{"an override left over", "export HSA_OVERRIDE_GFX_VERSION=11.0.0", "--rocm rocm", "variables", "broken .* asks for gfx1100.*-> unset HSA_OVERRIDE_GFX_VERSION"},
		{"which is not the install's fault", "export HSA_OVERRIDE_GFX_VERSION=11.0.0", "--rocm rocm", "install", "ok .*"},
		{"an override that is needed", "gpus 110003; export HSA_OVERRIDE_GFX_VERSION=11.0.0", "--rocm rocm", "variables", "broken .*--add-target gfx1100 SOURCE"},
		{"an override that works", "gpus 110500; export HSA_OVERRIDE_GFX_VERSION=11.5.1", "app/server --rocm rocm", "gpu-code", "ok .*server has code for gfx1151"},
		{"another generation", "gpus 100300; export HSA_OVERRIDE_GFX_VERSION=11.5.1", "--rocm rocm", "variables", "warning .*another generation.*"},
		{"a name for a version", "export HSA_OVERRIDE_GFX_VERSION=gfx1151", "", "variables", "broken .*form 11.0.0.*"},
		{"an empty override", "export HSA_OVERRIDE_GFX_VERSION=", "--rocm rocm", "variables", "warning .*set but empty.*"},
		{"an empty override on an old ROCm", version("7.2.1") + "export HSA_OVERRIDE_GFX_VERSION=", "--rocm versioned", "variables", "broken .*set but empty.*"},
		{"an empty override on a new ROCm", version("10.1.0") + "export HSA_OVERRIDE_GFX_VERSION=", "--rocm versioned", "variables", "ok .*"},
		{"another generation on a new ROCm", version("10.1.0") + "gpus 100300; export HSA_OVERRIDE_GFX_VERSION=11.5.1", "--rocm versioned", "variables", "broken .*another generation.*"},
		{"kernels elsewhere", use + "export ROCBLAS_TENSILE_LIBPATH=gone", "app/server", "variables", "broken ROCBLAS_TENSILE_LIBPATH=gone sends .*"},
		{"which the install needs too", "export ROCBLAS_TENSILE_LIBPATH=gone", "--rocm rocm", "variables", "broken ROCBLAS_TENSILE_LIBPATH=gone sends .*"},
		{"kernels elsewhere that serve", use + "kernels mine gfx1201; gpus 120001; export ROCBLAS_TENSILE_LIBPATH=mine/rocblas/library", "app/server", "install", "ok .*"},
		{"variables of what is not loaded", use + "export HIPBLASLT_TENSILE_LIBPATH=gone ROCM_KPACK_DISABLE=1", "app/server", "variables", "ok .*"},
		{"packs turned off", use + "app split/server pack.c rocm/lib/librocblas.so.5; export ROCM_KPACK_DISABLE=yes", "split/server", "variables", "broken ROCM_KPACK_DISABLE=yes .*"},
		{"packs left on", use + "export ROCM_KPACK_DISABLE=0", "split/server", "variables", "ok .*"},
		{"packs elsewhere", use + "export ROCM_KPACK_PATH=gone.kpack", "split/server", "variables", "broken ROCM_KPACK_PATH=.*leads to none.*"},
		{"WSL", "gpus; export WSL_DISTRO_NAME=Debian HSA_ENABLE_DXG_DETECTION=0", "", "variables", "broken .*export HSA_ENABLE_DXG_DETECTION=1"},

		{"no install", ":", "", "install", "unknown .*--rocm DIR.*"},
		{"the system's packages", "export ROCM_PATH=/usr", "", "install", "unknown /usr holds the whole system.*"},
		{"a variable left over", "export ROCM_PATH=gone", "", "install", "broken ROCM_PATH is wrong.*"},
		{"the flag wins", "export ROCM_PATH=gone", "--rocm rocm", "install", "ok .*/rocm passes.*"},
		{"the one that it loads from", "export LD_LIBRARY_PATH=rocm/lib", "app/server", "install", "ok .*/rocm passes.*"},
		{"its own bundle", "rocm-prune bundle app --rocm rocm -C asset", "asset/bin/server", "install", "ok .*/asset passes.*"},
		{"a tool that it does not load", "cp -a tree tool; mkdir tool/.kpack; build tool/bin/gdb 'int main() {}' cuda/libcuda.so.1; export LD_LIBRARY_PATH=tool/lib", "app/server", "install", "ok .*"},
		{"kernels that were moved", "cp -a tree moved; mv moved/lib/rocblas away; export LD_LIBRARY_PATH=moved/lib ROCBLAS_TENSILE_LIBPATH=away/library", "app/server", "install", "ok .*"},
		{"a bundle for another GPU", "gpus 120001", "asset/bin/server", "install", "broken .*-> get a bundle .* -t gfx1201"},
		{"a lost file", other + "rm other/lib/libamdhip64.so.7", "--rocm other", "install", "broken .*libamdhip64.so.7 is missing.*"},
		{"another GPU", "gpus 120001", "--rocm rocm", "install", "broken .*no kernels for gfx1201; it is for gfx1151 -> with its tarball for SOURCE: rocm-prune install .*/rocm --add-target gfx1201 SOURCE"},
		{"one of two GPUs", "gpus 110501 110003", "--rocm rocm", "install", "warning .*no kernels for gfx1103.*HIP_VISIBLE_DEVICES=0,.*"},
		{"the second of two GPUs", "gpus 110003 110501", "--rocm rocm", "install", "warning .*HIP_VISIBLE_DEVICES=1,.*"},
		{"HIP numbers what the runtime leaves", "gpus 90010 110003 110501; export ROCR_VISIBLE_DEVICES=1,2", "--rocm rocm", "install", "warning .*HIP_VISIBLE_DEVICES=1,.*"},
		{"ROCM_PATH does not count for a bundle", "export ROCM_PATH=gone", "asset/bin/server", "install", "ok .*/asset passes.*"},
		{"nor hide its fault", use + "unset LD_LIBRARY_PATH; cp -a asset cut; rm cut/bin/rocblas/library/*/*.dat", "cut/bin/server", "install", "broken .*/cut fails.*\n.*"},
		{"a ROCm that is loaded instead of the named one", other + "rm other/lib/rocblas/library/*/*.dat; export LD_LIBRARY_PATH=other/lib", "app/server --rocm rocm", "install", "ok .*\nbroken .*/other fails.*\n.*"},
		{"libraries that were copied by hand", use + "mkdir loose; cp app/server rocm/lib/*.so* loose; unset LD_LIBRARY_PATH", "loose/server", "install", "broken .*/loose fails .*no kernels.*\n.*"},
		{"a GPU without a ROCm", "gpus 90002", "--rocm rocm", "install", "broken .*AMD builds no ROCm for gfx902"},
		{"no kernels at all", "tar -c -C tree . | rocm-prune -t none --kpack keep -C none", "--rocm none", "install", "broken .*it is for no GPU.*"},

		{"all is found", use, "app/server", "libraries", "ok all . libraries are found"},
		{"a command on PATH", use + "PATH=$PWD/app:$PATH", "server", "libraries", "ok .*"},
		{"no env line", ":", "app/server --rocm rocm", "libraries", `broken .*server does not find librocblas.so.5 -> eval "\$\(rocm-prune env .*/rocm\)"`},
		{"a backend without it", ":", "llama/cli --rocm rocm", "libraries", "broken .*libggml-hip.so does not find librocblas.so.5 .*"},
		{"another maker's backend does not count", use, "llama/cli", "libraries", "ok .* found, also for libggml-hip.so"},
		{"a build for the CPU", "build cpu/cli 'int main() {}'", "cpu/cli", "libraries", "ok .*\nwarning .*build for the CPU.*"},
		{"another major version", use + `lib v4/librocblas.so.4 "$GO"; app old/server v4/librocblas.so.4`, "old/server", "libraries", "broken .*another major version.*"},
		{
			"a component left out", `tar -c -C tree . | rocm-prune -t gfx1151 --only blas -C blas; lib f/librocfft.so.0 "$GO"; app fft/server f/librocfft.so.0`,
			"fft/server --rocm blas", "libraries", "broken .*install .*/blas --only blas,fft SOURCE",
		},
		{"a library of the system", use + "app needy/server rocm/lib/librocblas.so.5 cuda/libcuda.so.1", "needy/server", "libraries", "broken .*libcuda.so.1 -> install the system's.*"},
		{"another ROCm", other + use + "LD_LIBRARY_PATH=other/lib", "app/server --rocm rocm", "libraries", "ok .*\nwarning it loads .*/other/lib/.*not from the install.*"},
		{
			"another ROCm, in two folders", other + use + "mkdir other/lib/sub; mv other/lib/librocblas* other/lib/sub; LD_LIBRARY_PATH=other/lib:other/lib/sub",
			"app/server --rocm rocm", "libraries", "ok .*\nwarning it loads .*not from the install.*",
		},
		{"two ROCms", other + use + "rm other/lib/librocblas*; LD_LIBRARY_PATH=other/lib:rocm/lib", "app/server", "libraries", "ok .*\nwarning it mixes two ROCms.*"},
		{
			"an older library", `echo 'v1 { *; };' >1.map; echo 'v2 { *; };' >2.map; lib new/librocblas.so.5 "$GO" -Wl,--version-script=2.map
			app new/server new/librocblas.so.5; lib new/librocblas.so.5 "$GO" -Wl,--version-script=1.map`,
			"new/server", "libraries", "broken /.*/server needs the symbol version v2, which /.*/librocblas.so.5 lacks.*",
		},
		{"no interpreter", use + "app nix/server rocm/lib/librocblas.so.5 -Wl,-I/gone/ld-linux-x86-64.so.2", "nix/server", "libraries", "broken .*loader /gone/.*this machine lacks.*"},
		{"an interpreter without its x bit", use + "cat /lib64/ld-linux* >ld.so; app nox/server rocm/lib/librocblas.so.5 -Wl,-I$PWD/ld.so", "nox/server", "libraries", "broken .*loader .*/ld.so, which may not be executed.*"},
		{"no x bit", use + "cat app/server >app/plain", "app/plain", "libraries", "broken .*lacks its x bit.*"},
		{"a library that is text", use + "mkdir text; echo >text/librocblas.so.5; LD_LIBRARY_PATH=text:rocm/lib", "app/server", "libraries", "broken .*cannot load .*/text/librocblas.so.5: .*"},
		{"a library that is an object file", use + `mkdir obj; echo "$GO" | gcc -c -xc - -o obj/librocblas.so.5; LD_LIBRARY_PATH=obj:rocm/lib`, "app/server", "libraries", "broken .*cannot load .*/obj/librocblas.so.5: it is no library.*"},
		{"a library that is a program", use + "mkdir pie; cp llama/cli pie/librocblas.so.5; LD_LIBRARY_PATH=pie:rocm/lib", "app/server", "libraries", "broken .*cannot load .*/pie/librocblas.so.5: it is no library.*"},
		{"nodefaultlib", use + "app strict/server rocm/lib/librocblas.so.5 -Wl,-z,nodefaultlib", "strict/server", "libraries", "broken .*-z nodefaultlib.*"},
		{"HIP opened at run time", use + `app opener/server -xc <(opens libamdhip64.so.7)`, "opener/server", "libraries", "ok .*also for libamdhip64.so.7"},
		{"and not found", ":", "opener/server --rocm rocm", "libraries", "broken .*may open libamdhip64.so.7 at run time.*rocm-prune env.*"},
		{"one of its names is enough", use + `app any/server -xc <(opens libamdhip64.so.7; echo 'char old[] = "libamdhip64.so.6";')`, "any/server", "libraries", "ok .*"},
		{"a path that is not there", use + `app abs/server -xc <(opens /gone/libamdhip64.so.7)`, "abs/server", "libraries", "unknown .*cannot be followed"},
		{"AMD's wheels", "mkdir -p _rocm_sdk_{core,libraries}; cp tree/lib/*hip* _rocm_sdk_core; cp tree/lib/*blas.* _rocm_sdk_libraries; export LD_LIBRARY_PATH=_rocm_sdk_core:_rocm_sdk_libraries", "app/server", "libraries", "ok .*"},
		{"a path that is put together", `app fmt/server -xc <(opens %s/lib/libamdhip64.so.7)`, "fmt/server", "libraries", "unknown .*cannot be followed"},
		{"opened from a second ROCm", other + use + `app both/server rocm/lib/libamdhip64.so.7 -xc <(opens $PWD/other/lib/librocblas.so.5)`, "both/server", "libraries", "ok .*\nwarning it mixes two ROCms.*"},
		{"a script", "echo '#!/bin/sh' >script", "script", "libraries", "unknown .*is a script.*"},
		{"a cut program", "head -c 100 app/server >short", "short", "libraries", "broken .*cannot be loaded.*"},

		{"a backend for another GPU", "gpus 120001", "llama/cli", "gpu-code", "broken .*libggml-hip.so has no code for gfx1201, only for gfx1151.*"},
		{"code from some sources", "app part/server partly.c rocm/lib/librocblas.so.5", "part/server", "gpu-code", "warning .*only some.*"},
		{"no section table", "cp app/server app/bare; head -c 4 /dev/zero | dd of=app/bare bs=1 seek=60 conv=notrunc", "app/bare", "gpu-code", "unknown .*cannot be read"},
		{"OpenMP's code", "app omp/server openmp.c rocm/lib/librocblas.so.5", "omp/server", "gpu-code", "unknown .*cannot be read"},
		{"code, and no GPU", "gpus", "app/server", "gpu-code", "unknown .*has code for gfx1151, but no GPU.*"},
	} {
		var lines []string
		for _, link := range examine(t, run, tt.script, tt.args).Links {
			if link.Name == tt.link {
				lines = append(lines, strings.TrimSuffix(string(link.State)+" "+link.Text+" -> "+link.Remedy, " -> "))
			}
		}
		got := strings.Join(lines, "\n")
		if !regexp.MustCompile("^" + tt.want + "$").MatchString(got) {
			t.Errorf("%s: got\n%s\nwant\n%s", tt.why, got, tt.want)
		}
	}
	run("rocm-prune doctor gone", 2, "cannot find the program gone")
	run("rocm-prune doctor rocm", 2, "an install goes after --rocm")
	run("rocm-prune doctor --rocm gone", 2, "cannot open the directory")
	run(`cp app/server $'app/a\e[2J'; rocm-prune doctor app/a*`, 3, `/app/a\x1b[2J does not find`)
}

func TestDoctorAgreesWithTheLoader(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "ldd")
	run := workshop(t, nil)
	run(`so() { build "$@" -shared -fPIC -Wl,-soname,"${1##*/}"; }
		for dir in own env here; do so $dir/libleaf.so ''; so $dir/libmid.so "$GO" own/libleaf.so -lm; done
		for level in 2 3 4; do so env/glibc-hwcaps/x86-64-v$level/libleaf.so ''; done
		main='int go(); int main() { return go(); }'
		build rpath "$main" own/libmid.so -Wl,--disable-new-dtags,-rpath,$PWD/own
		build runpath "$main" own/libmid.so -Wl,--enable-new-dtags,-rpath,'$ORIGIN/own'
		build plain "$main" own/libmid.so
		build nameless.so "$GO" -shared -fPIC; build absolute "$main" $PWD/nameless.so; ln -s $PWD/env link`, 0)
	dir := strings.TrimSpace(run("pwd -P", 0))
	for _, program := range []string{"rpath", "runpath", "plain", "absolute"} {
		for _, libraryPath := range []string{"", dir + "/env", "../link", "/nowhere;$ORIGIN/env", ":" + dir + "/env"} {
			setUp := "cd here; export LD_LIBRARY_PATH='" + libraryPath + "'"
			got := examine(t, run, setUp, "../"+program).Libraries
			lines := regexp.MustCompile(`(?m)^\t(\S+)(?: => (not found|\S+))?`).FindAllStringSubmatch(run(setUp+"; ldd "+dir+"/"+program, 0), -1)
			for _, line := range lines {
				name, want := line[1], line[2]
				if strings.Contains(name, "ld-linux") || strings.Contains(name, "vdso") {
					continue
				}
				if want == "" {
					want = name
				}
				if !filepath.IsAbs(want) {
					want = dir + "/here/" + want
				}
				want, _ = filepath.EvalSymlinks(want) // "" for one that is not found
				found, isListed := got[name]
				if found != "" {
					found, _ = filepath.EvalSymlinks(found)
				}
				if !isListed || found != want {
					t.Errorf("%s with %q: %s is at %q, not %q", program, libraryPath, name, want, found)
				}
			}
			if len(lines) < 3 {
				t.Errorf("ldd has listed only %q", lines)
			}
		}
	}
}

// Each case gets a /dev of its own, and a root without the power to override a file's mode.
func TestDoctorTriesTheDeviceFiles(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "unshare", "setpriv")
	if _, err := oracle.Try(nil, "unshare", "-rm", "mount", "-t", "tmpfs", "none", "/dev"); err != nil {
		oracle.Lacks(t, "a user namespace: "+err.Error())
	}
	run := clinic(t)
	with := func(devices, command string) string {
		return `eval "$(rocm-prune env rocm)"; unshare -rm sh -ec 'mount -t tmpfs none /dev; cd /dev; mkdir dri; touch kfd dri/renderD128
			` + devices + `; cd "$OLDPWD"; setpriv --bounding-set=-all --inh-caps=-all ` + command + `'`
	}
	const doctor = "rocm-prune doctor app/server"
	output := run(with(":", doctor), 0)
	if strings.Count("\n"+output, "\nok ") != 6 {
		t.Errorf("not all six steps are ok:\n%s", output)
	}
	run(with("chmod 0 kfd", doctor), 3, "you may not open /dev/kfd, which belongs to the group root", "broken at: access\n")
	run(with("rm kfd", doctor), 3, "there is no /dev/kfd", "--device /dev/kfd")
	run(with("mv dri/renderD128 dri/renderD129", doctor), 3, "there is no /dev/dri/renderD128")
	run("gpus 120001 110501; export HIP_VISIBLE_DEVICES=0; "+with("mv dri/renderD128 dri/renderD129", doctor), 0, "1 of the 2 GPUs: gfx1151")
	run("gpus 110501 120001; "+with("touch dri/renderD129; chmod 0 dri/renderD129", doctor), 3, "renderD129", "finds none of the GPUs")
	run("gpus 120001 110500; export HSA_OVERRIDE_GFX_VERSION_1=11.5.1; "+with("mv dri/renderD128 dri/renderD129", doctor), 0, "makes gfx1150 pass for gfx1151")
	run("sed -i /render/d sys/class/kfd/kfd/topology/nodes/1/properties; "+with("chmod 0 dri/*; touch dri/renderD129", doctor), 0)
	run("sed -i /render/d sys/class/kfd/kfd/topology/nodes/1/properties; "+with("rm dri/*", doctor), 3, "there is no /dev/dri/renderD*")
	run("chmod 0 sys/class/kfd/kfd/topology/nodes/1/properties; "+with(":", doctor), 3, "shows none to this container")
	run("tar -cf in.tar -C tree .; "+with("chmod 0 kfd", "rocm-prune in.tar --kpack keep -C new"), 0, "warning: programs will not find the GPU, since you may not open /dev/kfd")
	run("gpus; export WSL_DISTRO_NAME=Debian; "+with(":", doctor), 3, "WSL has no /dev/dxg", "broken at: driver\n")
	run("gpus; "+with("touch dxg", doctor), 0, "only clinfo can tell", "export HSA_ENABLE_DXG_DETECTION=1")
}

func TestDoctorDoesNotGuessAtWindowsLibraries(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "x86_64-w64-mingw32-gcc")
	run := workshop(t, map[string]string{"gpu.c": sample.InC("code", ".hip_fat", sample.OffloadBundle("gfx1100"))})
	run(aMachine+`mkdir app; cc='x86_64-w64-mingw32-gcc -xc - -xnone'
		echo "$GO" | $cc -shared -o amdhip64_7.dll; echo 'int main() {}' | $cc -o app/cli.exe
		echo 'int go(); int f() { return go(); }' | $cc -shared gpu.c amdhip64_7.dll -o app/ggml-hip.dll
		rocm-prune doctor app/cli.exe`, 3, "unknown  libraries", "ggml-hip.dll has no code for gfx1151")
}
