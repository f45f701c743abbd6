package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// helpers gives a script short words for tiny libraries, programs and kernels.
const helpers = `
build() { mkdir -p "$(dirname "$1")"; echo "$2" | gcc -w -xc - -xnone -o "$1" -Wl,--no-as-needed,--allow-shlib-undefined "${@:3}"; }
lib() { build "$@" -shared -fPIC -Wl,-soname,"${1##*/}",-rpath,'$ORIGIN'; }
app() { build "$1" 'int go(); int main() { return go(); }' "${@:2}" -Wl,-rpath,'$ORIGIN'; }
opens() { echo "void *dlopen(const char *, int); int go() { return !dlopen(\"$1\", 2); }"; }
kernels() {
	mkdir -p $1/rocblas/library/$2
	printf '\x80' >$1/rocblas/library/$2/TensileLibrary_lazy_$2.dat; echo >$1/rocblas/library/$2/Kernels.so-000-$2.hsaco
}
GO='int go() { return 0; }'
`

// workshop returns a directory with some files of C, and a way to run scripts there.
func workshop(t *testing.T, sources map[string]string) func(script string, status int, words ...string) string {
	t.Helper()
	oracle.Need(t, "gcc")
	dir := t.TempDir()
	for name, code := range sources {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(code), 0o644))
	}
	return func(script string, status int, words ...string) string {
		t.Helper()
		return expect(t, dir, helpers+script, status, words...)
	}
}

func TestGPUCodeMustFitTheTargets(t *testing.T) {
	t.Parallel()
	code := func(bundles ...[]byte) string {
		return sample.InC("code", ".hip_fatbin", bytes.Join(bundles, []byte{0}))
	}
	run := workshop(t, map[string]string{
		"one.c": code(sample.OffloadBundle("gfx1150")), "more.c": code(sample.OffloadBundle("gfx1150", "gfx1151", "gfx90a:xnack-")),
		"generic.c": code(sample.OffloadBundle("gfx11-generic")), "spirv.c": code(sample.OffloadBundle("amdgcnspirv")),
		"partly.c": code(sample.OffloadBundle("gfx1150", "gfx1151"), sample.OffloadBundle("gfx1150")),
	})
	run(`lib t/lib/librocblas.so.5 "$GO" generic.c; kernels t/lib gfx1150; kernels t/lib gfx1151; tar -c -C t . | rocm-prune -t all -C rocm
		for c in *.c; do lib ${c%.c}/libmine.so '' $c rocm/lib/librocblas.so.5; done`, 0)
	const bundle = "rocm-prune bundle --rocm rocm -o a.tar "
	run(bundle+"one -t gfx115X", 3, "libmine.so has no GPU code for gfx1151, only for gfx1150")
	run(bundle+"one --report -", 0, "warning: bin/libmine.so has no GPU code for gfx1151", "for gfx1150, gfx1151\n", `"gpu_targets"`)
	run("rm a.tar; "+bundle+"one --strict || { echo $?; test ! -e a.tar; }", 0, "--strict, with 1 warning", "3\n")
	run(bundle+"more", 0, "warning: bin/libmine.so also has GPU code for gfx90a,")
	run(bundle+"partly -t gfx1151", 0, "gfx1151 from only some")
	run(bundle+"generic --strict -t gfx1150,gfx1151; "+bundle+"spirv --strict -t gfx1151", 0)
	run("rocm-prune bundle one --rocm rocm -C b; rocm-prune check b; rm -r b/share b/.rocm-prune; rocm-prune check b -t gfx1151", 3, "no GPU code for gfx1151, only")
}

func TestSymbolsAndFloors(t *testing.T) {
	t.Parallel()
	run := workshop(t, map[string]string{"old.map": "hip_4 { global: *; };", "new.map": "hip_4 { global: a; }; hip_7 { global: go; };"})
	run(`lib new/lib/libamdhip64.so.7 "int a; $GO" -Wl,--version-script=new.map; app build/app new/lib/libamdhip64.so.7
		lib old/lib/libamdhip64.so.7 "int a; $GO" -Wl,--version-script=old.map; lib thin/lib/libamdhip64.so.7 "int a;" -Wl,--version-script=new.map`, 0)
	const bundle = "rocm-prune bundle build -o a.tar --rocm "
	run(bundle+"old", 3, "needs the symbol version hip_7")
	run(bundle+"thin", 3, "needs go, which bin/libamdhip64.so.7 does not export")
	floor := strings.TrimSpace(run(`objdump -p build/app | grep -o 'GLIBC_2[0-9.]*' | sort -V | tail -1 | cut -c7-`, 0))
	run(bundle+"new -v --report - --max-glibc GLIBC_"+floor, 0, "glibc must be "+floor+" or newer, for bin/app", `"version": "`+floor+`"`)
	run(bundle+"new --max-glibc 2.2", 3, "bin/app needs glibc "+floor)
	run(`echo "SSL_3.0 { global: a; }; SSL_3.10 { global: go; };" >map; lib x/libssl.so "int a; $GO" -Wl,--version-script=map
		app tls/app x/libssl.so; rocm-prune check -v tls --system ssl`, 0, "the symbol versions SSL_3.10\n")
	run("rocm-prune check build --system amdhip64 --max-glibc 2,35", 2, "no version")
}

func TestEachFaultOnceAndOneHint(t *testing.T) {
	t.Parallel()
	run := workshop(t, nil)
	output := run(`lib x/libssl.so.3 "$GO"; lib x/libcrypto.so.3 ''; app t/a x/*; app t/b x/*; rocm-prune check t`, 3, "2 faults")
	if strings.Count(output, "needs libssl") != 1 || !strings.Contains(output, "--system libcrypto.so.3,libssl.so.3") {
		t.Error(output)
	}
	output = run(`lib t/lib/libamdhip64.so.7.1 "$GO"; ln -s libamdhip64.so.7.1 t/lib/libamdhip64.so; lib t/lib/libhiprtc.so '' t/lib/libamdhip64.so
		rm t/a t/b; tar -c -C t . | rocm-prune -t none -C rocm; rm rocm/lib/libamdhip64.so.7.1; rocm-prune check rocm`, 3)
	if strings.Contains(output, "faults") || strings.Contains(output, "fault:") {
		t.Error(output)
	}
}

func TestBlame(t *testing.T) {
	t.Parallel()
	run := workshop(t, map[string]string{"mine.toml": "version = 1\n[profiles.mine]\ndrop = ['lib/libhiprtc*']\n"})
	run(`lib t/lib/libhiprtc.so.7 ''; lib t/lib/librocfft.so.0 "$GO" t/lib/libhiprtc.so.7; app build/app t/lib/librocfft.so.0
		build t/lib/rocfft/1/helper 'int main() {}' t/lib/libhiprtc.so.7 -Wl,-rpath,'$ORIGIN/../lib'; tar -cf in -C t .`, 0)
	run("rocm-prune in -t none -C rocm; rocm-prune bundle build --rocm rocm --strict -C b; b/bin/rocfft/1/helper", 0)
	output := run("rocm-prune bundle build --rocm rocm --set-runpath=false -C b; rocm-prune check b", 0,
		"helper cannot reach", "programs start without it")
	if strings.Contains(output, "-Wl") {
		t.Errorf("the user is to link a file of AMD's:\n%s", output)
	}
	run("rocm-prune bundle build --rocm rocm -C b --drop 'lib/libhiprtc*'", 3, "--drop took lib/libhiprtc.so.7")
	run("rocm-prune in -t none -C slim --rules mine.toml --profile mine; rocm-prune check slim", 3, "the profile mine took lib/libhiprtc.so.7")
	run("rocm-prune bundle build --rocm slim -C b", 3, "the profile mine took")
}

func TestAllThatIsLoadedComesAlong(t *testing.T) {
	t.Parallel()
	run := workshop(t, nil)
	run(`core=$PWD/opt/core-7; lib $core/lib/deep/libnext.so.1 ''; lib $core/lib/librocprofiler-sdk.so.1 ''; lib $core/lib/libunused.so ''
		atomic=$(gcc -print-file-name=libatomic.so.1); lib $core/lib/deep/libnuma.so "" $atomic
		lib $core/lib/libhsa-runtime64.so.1 "$(opens libnext.so.1) const char *large = \"librocprofiler-sdk.so.1\";" $core/lib/deep/libnuma.so -Wl,-rpath,'$ORIGIN/deep'
		ln -s $core/lib opt/lib; app build/app opt/lib/libhsa-runtime64.so.1
		rocm-prune bundle build $(realpath $atomic) --rocm opt -C b -v --strict; b/bin/app; ldd b/bin/app`, 0,
		"bin/deep/libnext.so.1: named inside bin/libhsa-runtime64.so.1", "libnuma.so: needed by", "/b/bin/deep/libatomic.so.1 ")
	run("test ! -e b/bin/libunused.so; test ! -e b/bin/librocprofiler-sdk.so.1", 0)
}

func TestWindowsImportsAndPlugIns(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "x86_64-w64-mingw32-gcc")
	run := workshop(t, map[string]string{"code.c": sample.InC("code", ".hip_fat", sample.OffloadBundle("gfx1150"))})
	const mingw = `pe() { mkdir -p $(dirname $1); echo "$2" | x86_64-w64-mingw32-gcc -w -xc - -xnone -o $1 "${@:3}"; }
		`
	run(mingw+`pe t/bin/hip.dll "$GO" -shared; pe t/bin/plugins/a.dll 'int go(); int f() { return go(); }' -shared t/bin/hip.dll
		pe t/bin/app.exe 'int main() {}' code.c; rocm-prune check t`, 0, "GPU code in bin/app.exe: gfx1150")
	run("rocm-prune check t -t gfx1151", 3, "app.exe has no GPU code for gfx1151")
	run(mingw+"pe t/bin/hip.dll 'int other;' -shared; rocm-prune check t", 3, "a.dll needs go, which bin/hip.dll does not export")
	run("mv t/bin/hip.dll t/bin/plugins; rocm-prune check t", 3, "not beside the program")
}

func TestStrictCodeIsNotTakenForPlain(t *testing.T) {
	t.Parallel()
	run := workshop(t, map[string]string{"gpu.c": sample.InC("code", ".hip_fatbin", sample.OffloadBundle("gfx1250-strict"))})
	run(`lib tree/lib/librocblas.so.5 "$GO"; kernels tree/lib gfx1250-strict; app app/server gpu.c tree/lib/librocblas.so.5`, 0)
	run("rocm-prune check tree -t gfx1250-strict; rocm-prune check tree -t gfx125X", 0, "for gfx1250-strict\n")
	run("rocm-prune check tree -t gfx1250", 3, "gfx1250 has no kernels")
	run("rocm-prune bundle app --rocm tree -t gfx1250-strict -n --report -", 0, "\"targets\": [\n    \"gfx1250-strict\"")
	run(aMachine+"gpus 120500; rocm-prune doctor app/server --rocm tree || true", 0, "passes its check", "server has code for gfx1250")
	run("kernels tree/lib gfx1250; rocm-prune bundle app --rocm tree -t gfx1250 -n", 3, "has no GPU code for gfx1250, only for gfx1250-strict")
}

func TestAGenericPackGoesWithItsMembers(t *testing.T) {
	t.Parallel()
	run := workshop(t, nil)
	run(`lib tree/lib/librocblas.so.5 "$GO"; kernels tree/lib gfx1151; kernels tree/lib gfx1201; app app/server tree/lib/librocblas.so.5
		mkdir tree/.kpack; echo >tree/.kpack/blas_lib_gfx11-generic.kpack; echo >tree/.kpack/blas_lib_gfx12-generic.kpack
		rocm-prune bundle app --rocm tree --strict -C both; rocm-prune rebundle both -t gfx1201 --strict -C again
		rocm-prune bundle app --rocm tree -t gfx1201 --strict -C one; rocm-prune tree -t gfx1201 --kpack keep -C pruned
		for dir in again/kpacks one/kpacks pruned/.kpack; do test "$(ls $dir)" = blas_lib_gfx12-generic.kpack; done`, 0)
}
