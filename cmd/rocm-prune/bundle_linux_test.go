package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune/bundle"
)

// buildLibraries gives the sample real libraries. Each has a function that counts
// the calls below it, so a program's output shows that all were loaded.
const buildLibraries = `
lib() {
	path=$1 name=$(basename $1); shift
	code= calls=1
	for need; do code+="int $(basename $need)(void);"; calls+="+$(basename $need)()"; done
	mkdir -p $(dirname $path)
	echo "$code int $name(void) { return $calls; }" |
		gcc -shared -fPIC -o $path.so.1.0 -xc - -xnone ${@/%/.so} -Wl,-soname,$name.so.1,-rpath,'$ORIGIN:$ORIGIN/rocm_sysdeps/lib'
	ln -s $name.so.1.0 $path.so.1; ln -s $name.so.1 $path.so
}
mkdir tree; tar -xzf sample.tar.gz -C tree; cd tree/lib; rm libamdhip64.*
lib rocm_sysdeps/lib/librocm_sysdeps_z
lib liborigami rocm_sysdeps/lib/librocm_sysdeps_z
lib libhipblaslt liborigami
lib librocm_kpack
lib librocblas libhipblaslt librocm_kpack
lib librocsolver librocblas
lib libhipblas librocblas
lib libMIOpen librocblas
lib llvm/lib/libomp
mkdir ../share/doc/miopen-hip; touch ../share/doc/miopen-hip/LICENSE.txt ../share/doc/rocblas/README
cd ../..; tar -czf rocm.tar.gz -C tree .
echo '#include <stdio.h>
int libhipblas(void); int main(void) { printf("%d calls\n", libhipblas()); }' >app.c
`

// buildAgainstROCm leaves rocm.tar.gz, its install rocm, and build/app.
func buildAgainstROCm(t *testing.T) (dir string) {
	t.Helper()
	return buildForTargets(t, "gfx90a", "gfx1030", "gfx1151")
}

func buildForTargets(t *testing.T, targets ...string) (dir string) {
	t.Helper()
	oracle.Need(t, "gcc", "tar")
	dir = t.TempDir()
	built := fixture(t, strings.Join(targets, "-"), func(dir string) {
		must(t, os.WriteFile(filepath.Join(dir, "sample.tar.gz"), packed(sample.ROCm(targets...)), 0o644))
		expect(t, dir, buildLibraries+`rocm-prune -t all --kpack keep -C rocm rocm.tar.gz; mkdir build
			eval "$(rocm-prune env rocm)"; gcc app.c -Lrocm/lib -lhipblas -Wl,-rpath,'$ORIGIN' -o build/app
		build/app; rm -r rocm`, 0, "6 calls")
	})
	expect(t, dir, "cp -a "+built+"/* .; rocm-prune -t all --kpack keep -C rocm rocm.tar.gz", 0)
	return dir
}

func TestABundleRunsAnywhereAndHoldsNoMore(t *testing.T) {
	t.Parallel()
	dir := buildAgainstROCm(t)
	expect(t, dir, `rocm-prune bundle build --rocm rocm -t gfx1030,gfx1151 --prefix top -o a.tar.gz --report report.json
		grep -q "$(sha256sum <a.tar.gz | cut -c-64)" report.json`, 0, "the system must provide: libc.so.6")
	list := expect(t, dir, `rm -r rocm tree build; mkdir 'else where'; tar -xvf a.tar.gz -C 'else where'
		rocm-prune check 'else where'; cd /; env -i "$OLDPWD/else where/top/bin/app"`, 0, "6 calls",
		"top/bin/rocm_sysdeps/lib/librocm_sysdeps_z.so.1\n", "top/bin/librocsolver.so\n",
		"top/kpacks/blas_lib_gfx1151.kpack",
		"top/bin/rocblas/library/TensileLibrary_Type_SS_fallback.dat", "top/share/doc/rocblas/LICENSE.md")
	if extra := regexp.MustCompile(`(?i).*(miopen|include|gfx90a|fft_lib|libomp|README).*`).FindString(list); extra != "" {
		t.Errorf("the bundle holds %s", extra)
	}
}

func TestTakingAnyFileOutOfABundleIsAFault(t *testing.T) {
	t.Parallel()
	dir := buildAgainstROCm(t)
	expect(t, dir, "rocm-prune bundle build/app --rocm rocm -t gfx1030,gfx1151 -C b; rm -r b/.rocm-prune; rocm-prune check b", 0)
	// Without its list, only what the loader and the indexes name can be missed.
	unnamed := regexp.MustCompile(`kpack|share/|app$|\.so$|rocsolver\.so\.1$|SS_fallback\.dat`)
	for _, withList := range []bool{true, false} {
		must(t, fs.WalkDir(os.DirFS(dir), "b", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && entry.Name() != "bundle.json" && (withList || !unnamed.MatchString(name)) {
				expect(t, dir, fmt.Sprintf("mv %s taken; trap 'mv taken %[1]s' EXIT; rocm-prune check b", name), 3, strings.TrimSuffix(entry.Name(), ".zlib"))
			}
			return err
		}))
		expect(t, dir, "rm -f b/share/rocm-prune/bundle.json; rocm-prune check b", 0)
	}
	expect(t, dir, "rm -r b/kpacks; rocm-prune check b", 0, "librocblas.so.1.0 lacks its .kpack for gfx1030, gfx1151")
	expect(t, dir, "rocm-prune check b/bin", 0, "2 targets")
	expect(t, dir, "rocm-prune check b -t gfx942", 3, "gfx942")
}

func TestBundlesThatCouldNotStartAreRefused(t *testing.T) {
	t.Parallel()
	built := buildAgainstROCm(t)
	// Each case starts with a copy of rocm, and with an app that would pass.
	const start = `cp -a "$BUILT"/{rocm,app.c,build/app} .
		link() { gcc app.c -Lrocm/lib -lhipblas -Wl,-rpath-link,rocm/lib:rocm/lib/rocm_sysdeps/lib,--no-as-needed -o app "$@"; }
		bundle() { rocm-prune bundle app --rocm rocm -o a.zip "$@"; }
		vendor() { gcc -shared -xc /dev/null -o libvendor.so; link -Wl,-rpath,'$ORIGIN' -L. -lvendor; rm libvendor.so; }
		bare() { rocm-prune -t all --kpack drop -C bare "$BUILT"/rocm.tar.gz; }
		`
	for _, tt := range []struct {
		why, script string
		status      int
		words       []string
	}{
		{"a run path of the build", "link -Wl,-rpath,$PWD/rocm/lib; bundle --set-runpath=false", 3,
			[]string{"bin/app cannot reach bin/libhipblas.so.1", "--set-runpath", `-Wl,-rpath,'$ORIGIN'`,
				"CMAKE_INSTALL_RPATH"}},
		{"a library further down", `link -Wl,-rpath,'$ORIGIN' -Lrocm/lib/llvm/lib -lomp; bundle --set-runpath=false`, 3,
			[]string{`-rpath,'$ORIGIN:$ORIGIN/llvm/lib'`}},
		{"an unknown library", "vendor; bundle", 3, []string{"bin/app needs libvendor.so", "--system libvendor.so"}},
		{"the system's library", "vendor; bundle --system vendor", 0, []string{"must provide: libc.so.6, libvendor.so"}},
		{"a way through lib", `link -Wl,-rpath,'$ORIGIN/../lib'; bundle; unzip -q a.zip -d z; env -i z/bin/app`, 0, []string{"6 calls"}},
		{"too large", "bundle --max-size 20kB", 3, []string{"largest parts", "bin/rocblas ("}},
		{"an absent target", "bundle -t gfx942", 3, []string{"gfx942"}},
		{"built for another target", "GPU_TARGETS=gfx1100 bundle", 0, []string{"GPU_TARGETS also names gfx1100"}},
		{"over its own ROCm", "rocm-prune bundle app --rocm rocm -C rocm", 2, []string{"--rocm and --directory are the same file"}},
		{"over an install", "bare; rocm-prune bundle app --rocm rocm -C bare", 2, []string{"holds an install"}},
		{"an install over it", `rocm-prune bundle /bin/true --rocm rocm -C bare; bare`, 2, []string{"need no library of ROCm", "holds a bundle"}},
		{"a cut program", "truncate -s 300 app; bundle", 3, []string{"bin/app is damaged: it is cut short"}},
		{"a lost pack", "rm rocm/.kpack/blas_lib_gfx90a.kpack; bundle", 3, []string{"blas_lib_gfx90a.kpack is missing"}},
		{"a lost library", "rm rocm/lib/liborigami.so.1.0; bundle", 3, []string{"libhipblaslt.so.1 needs liborigami.so.1"}},
	} {
		t.Run(tt.why, func(t *testing.T) {
			dir := t.TempDir()
			expect(t, dir, "BUILT="+built+"; "+start+tt.script, tt.status, tt.words...)
			if _, err := os.Stat(filepath.Join(dir, "a.zip")); (err == nil) != (tt.status == 0) {
				t.Errorf("a.zip: %v", err)
			}
		})
	}
}

func TestALibraryWithoutARunPathNeedsTheOldTag(t *testing.T) {
	t.Parallel()
	const build = `gcc -shared -xc /dev/null -Wl,--no-as-needed -o rocm/lib/libbare.so -Lrocm/lib -lorigami
		echo 'int main(){}' | gcc -xc - -o app -Lrocm/lib -Wl,--no-as-needed,-rpath-link,rocm/lib -lbare %s
		rocm-prune bundle app --rocm rocm --set-runpath=false -C b; env -i b/bin/app`
	const remedy = `-Wl,--disable-new-dtags,-rpath,'$ORIGIN'`
	dir := buildAgainstROCm(t)
	expect(t, dir, fmt.Sprintf(build, ""), 3, "link app with "+remedy)
	expect(t, dir, "rocm-prune bundle app --rocm rocm -C b; env -i b/bin/app", 0, "copy of: bin/app, bin/libbare.so")
	expect(t, dir, fmt.Sprintf(build, `-Wl,--enable-new-dtags,-rpath,'$ORIGIN'`), 3, "link app with "+remedy)
	expect(t, dir, fmt.Sprintf(build, remedy), 0)
}

func TestBundlesAreReproducible(t *testing.T) {
	t.Parallel()
	dir := buildAgainstROCm(t)
	expect(t, dir, `export SOURCE_DATE_EPOCH=1700000000
		for format in tar.gz tar.zst zip; do
			rocm-prune bundle build --rocm rocm -o 1.$format --threads 1
			(umask 077; rm -rf copy; cp -r build copy; rocm-prune bundle "$PWD/copy" --rocm "$PWD/rocm" -o 2.$format)
			cmp 1.$format 2.$format
		done
		TZ=UTC tar -tvf 1.tar.gz bin/app`, 0, "-rwxr-xr-x 0/0", "2023-11-14 22:13")
}

func TestWhatTheInputLackedIsAWarning(t *testing.T) {
	t.Parallel()
	dir := buildAgainstROCm(t)
	const flaws = "tree/lib/liborigami.so.1.0 tree/lib/rocblas/library/gfx1151/*.co tree/lib/hipblaslt/library/gfx90a"
	expect(t, dir, "rm -r "+flaws+"; rocm-prune check tree", 3, "liborigami", "Dijk_gfx1151.co")
	expect(t, dir, "tar -c -C tree . | rocm-prune -t all -C flawed; rocm-prune check flawed", 0,
		"warning: lib/libhipblaslt.so.1.0 needs liborigami.so.1", "Dijk_gfx1151.co is missing, and gfx1151 needs it; AMD's tarball has this flaw too")
	// An install is excused for a library that AMD's tarball lacked. Programs that need it are not.
	expect(t, dir, "rocm-prune bundle build --rocm flawed -C b", 3, "error: bin/libhipblaslt.so.1.0 needs liborigami.so.1")
	expect(t, dir, `rocm-prune bundle build --rocm rocm -C b; rm b/bin/liborigami*; sed -i /liborigami/d b/share/rocm-prune/bundle.json
		rocm-prune check b`, 3, "error: bin/libhipblaslt.so.1.0 needs liborigami.so.1")
	expect(t, dir, "rocm-prune -t all -C mine --drop lib/liborigami.so.1.0 rocm.tar.gz; rocm-prune check mine", 3, "--drop took lib/liborigami.so.1")
}

// Both of the dynamic loader's tags, in each place of a chain.
func TestAgreesWithLdd(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc", "ldd")
	dir := t.TempDir()
	const rpath, runpath = "-Wl,--disable-new-dtags,-rpath,", "-Wl,--enable-new-dtags,-rpath,"
	for _, program := range []string{"", rpath + `'$ORIGIN/x'`, runpath + `'${ORIGIN}/./x/'`} {
		for _, library := range []string{"", rpath + `'$ORIGIN/y'`, runpath + `'$ORIGIN/y'`, runpath + "/none"} {
			ldd := expect(t, dir, `mkdir -p x/y; so() { gcc -shared -xc /dev/null -Wl,--no-as-needed "$@"; }
				so -o x/libb.so; so -o x/y/libb.so; so -o x/liba.so -Lx -lb `+library+`
				echo 'int main(){}' | gcc -xc - -o app -Lx -Wl,--no-as-needed,-rpath-link,x -la `+program+"; ldd app", 0)
			printed, _ := shell(t, dir, "rocm-prune check --json . 2>/dev/null")
			var result bundle.CheckReport
			must(t, json.Unmarshal([]byte(printed), &result))
			matches := regexp.MustCompile(`(lib[ab]\.so) => (\S+)`).FindAllStringSubmatch(ldd, -1)
			if len(matches) == 0 {
				t.Fatalf("ldd names no library:\n%s", ldd)
			}
			for _, match := range matches {
				want, _ := filepath.Rel(dir, match[2]) // "" for "not found"
				needer := map[string]string{"liba.so": "app", "libb.so": "x/liba.so"}[match[1]]
				b := result.Binaries[slices.IndexFunc(result.Binaries, func(b bundle.Binary) bool { return b.Path == needer })]
				if b.Needs[0].Name != match[1] || b.Needs[0].Path != want {
					t.Errorf("%q and %q: %s needs %v, but ldd says %s", program, library, needer, b.Needs, match[0])
				}
			}
		}
	}
}

func TestWindowsBundles(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "x86_64-w64-mingw32-gcc", "ld.lld", "unzip")
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "sample.tar.gz"), packed(sample.ROCm("gfx1151")), 0o644))
	// GNU ld and LLVM's linker each have their own way with delay imports.
	expect(t, dir, `mkdir rocm; tar -xzf sample.tar.gz -C rocm; mv rocm/lib/{rocblas,hipblaslt} rocm/bin; cd rocm/bin
		m=x86_64-w64-mingw32
		dll() { echo "$2" | $m-gcc -shared -o $1 -xc - -xnone "${@:3}"; }
		dll origami.dll 'int o(void) { return 1; }'
		dll Late.dll 'int late(void) { return 1; }'
		dll amd_comgr0702.dll 'int c;'; dll MIOpen.dll 'int m;'
		printf 'EXPORTS\nlate\n' >late.def; $m-dlltool -d late.def -D LATE.DLL -y late.a
		dll amdhip64_7.dll 'int late(void); int h(void) { return late(); }' late.a
		echo 'int o(void); int __delayLoadHelper2; int r(void) { return o(); }' | $m-gcc -c -xc - -o r.o
		printf 'EXPORTS\no\n' >o.def; llvm-dlltool -m i386:x86-64 -d o.def -D origami.dll -l o.lib
		ld.lld -m i386pep --shared -e r -s -o rocblas.dll r.o o.lib --delayload origami.dll
		echo 'int r(void), h(void); int main(void) { return r() + h(); }' | $m-gcc -xc - -xnone rocblas.dll amdhip64_7.dll -o ../../app.exe
		mv rocblas.dll RocBLAS.dll`, 0)
	list := expect(t, dir, "rocm-prune bundle app.exe --rocm rocm -o a.zip; unzip a.zip -d z; rocm-prune check z", 0,
		"must provide: kernel32.dll, msvcrt.dll", "bin/RocBLAS.dll", "bin/origami.dll", "bin/Late.dll", "bin/amd_comgr0702.dll", "bin/rocblas/library/gfx1151/")
	if strings.Contains(list, "MIOpen") || strings.Contains(list, "hipblaslt") {
		t.Errorf("the bundle holds too much:\n%s", list)
	}
	expect(t, dir, "rm -r z/share z/bin/Late.dll z/bin/origami.dll; rocm-prune check z", 3, "amdhip64_7.dll needs LATE.DLL", "RocBLAS.dll needs origami.dll")
	expect(t, dir, "truncate -s 2000 z/bin/amdhip64_7.dll; rocm-prune check z", 3, "amdhip64_7.dll is damaged")
}
