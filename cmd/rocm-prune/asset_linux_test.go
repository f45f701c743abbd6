package main

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// A trial is a script, with the status and the words that it must give.
type trial struct {
	why, script string
	status      int
	words       string // with | between them
}

// runTrials runs each in its own copy of the directory that start has filled.
func runTrials(t *testing.T, start string, trials []trial) {
	t.Helper()
	oracle.Need(t, "gcc", "patchelf", "readelf", "unzip")
	const more = `CALL='int go(); int main() { return go(); }'
		flat() { rocm-prune bundle --rocm rocm --layout flat "$@"; }
		`
	common := t.TempDir()
	reference := sample.InC("reference", ".rocm_kpack_ref", sample.PackReference("../.kpack/blas_lib_@GFXARCH@.kpack"))
	expect(t, common, helpers+more+"echo '"+reference+"' >split.c\n"+start, 0)
	for _, tt := range trials {
		t.Run(tt.why, func(t *testing.T) {
			t.Parallel()
			expect(t, t.TempDir(), helpers+more+"cp -a "+common+"/. .\n"+tt.script, tt.status, strings.Split(tt.words, "|")...)
		})
	}
}

const smallROCm = `lib rocm/lib/librocblas.so.5 "$GO"; kernels rocm/lib gfx1151; mkdir app
	`

func TestRunPathsOfAnyProgram(t *testing.T) {
	t.Parallel()
	const moved = "; flat app --strict -C out -v; rm -r app rocm; mv out moved; moved/run"
	const opener = `build app/run "$(opens $1) int main() { return go(); }" "${@:2}"`
	runTrials(t, smallROCm, []trial{
		{"none", "build app/run \"$CALL\" rocm/lib/librocblas.so.5" + moved + "; readelf -d moved/run", 0, "run: run path  => $ORIGIN\n|(RUNPATH)"},
		{"none, and data at its end", "build app/run \"$CALL\" rocm/lib/librocblas.so.5; echo payload >>app/run" + moved + "; test $(tail -c8 moved/run) = payload", 0, ""},
		{"none, in a zip", "build app/run \"$CALL\" rocm/lib/librocblas.so.5; flat app -o a.zip; unzip -q " +
			"a.zip -d z; rocm-prune check z; z/run", 0, ""},
		{"none is needed", "app app/run rocm/lib/librocblas.so.5; cp /bin/true app; flat app --report - -C out", 0,
			`"patches": []`},
		{
			"into APP", `lib app/a/libplug.so '' rocm/lib/librocblas.so.5; mkdir app/empty
			build app/run 'int main() {}' -Wl,-rpath,$PWD/app/empty:/gone:$PWD:$PWD/app/a:.:'$ORIGIN/later:$ORIGIN/../..'` + moved,
			0, "=> $ORIGIN/empty:$ORIGIN/a:$ORIGIN/later:$ORIGIN\n|a/libplug.so: run path $ORIGIN => $ORIGIN:$ORIGIN/..\n",
		},
		{
			"into ROCm, by a relative way", `lib rocm/lib/llvm/lib/libomp.so "$GO"
			build app/run "$CALL" rocm/lib/llvm/lib/libomp.so -Wl,-rpath,'$ORIGIN/../rocm/lib/llvm/lib'` + moved, 0, "=> $ORIGIN/llvm/lib:$ORIGIN\n",
		},
		{"to what it opens", "set librocblas.so.5; " + opener + moved, 0, ""},
		{"to a plug-in that it names", "lib app/a/libplug.so '' rocm/lib/librocblas.so.5; set libplug.so; " + opener + moved, 0, ""},
		{"static", `build app/run 'const char *name = "librocblas.so.5"; int main() {}' -static-pie` + moved, 0, ""},
		{
			"to what ROCm opens", `lib rocm/lib/deep/libnext.so ''; lib rocm/lib/librocblas.so.5 "$(opens libnext.so)"
			app app/run rocm/lib/librocblas.so.5` + moved, 0, "librocblas.so.5: run path $ORIGIN => $ORIGIN:$ORIGIN/deep\n",
		},
	})
}

func TestWhatKeepsAProgramFromStarting(t *testing.T) {
	t.Parallel()
	const newer = `lib new/librocblas.so.5 'int rocblas_new, other, go;'; `
	const opened = "; app app/run rocm/lib/librocblas.so.5; flat app --strict -C out"
	const needsLibm = `lib app/libmine.so "$GO" -lm -Wl,-z,nodefaultlib; `
	runTrials(t, smallROCm, []trial{
		{
			"a symbol named for its library", newer + `lib app/libplug.so 'extern int rocblas_new; int f() { return rocblas_new; }' new/*` + opened,
			3, "libplug.so needs rocblas_new, which librocblas.so.5 does not export",
		},
		{
			"a symbol of a program", `lib app/libuse.so '' -latomic
			lib new/libuse.so 'int f() {}'; build app/run 'int f(); int main() { return f(); }' new/libuse.so -lm -Wl,-rpath,'$ORIGIN'; rocm-prune check app`,
			3, "run needs f, which none of its libraries exports",
		},
		{"a symbol of a linked library", `lib app/libuse.so 'int f(); int go() { return f(); }'; app app/run app/libuse.so; rocm-prune check app`, 3, "libuse.so needs f, which none"},
		{"a symbol that the system may have", `lib app/libuse.so 'double cbrt(double); int go(int x) { return !cbrt(x + 0.5); }' -fno-builtin; app app/run app/libuse.so -lm; rocm-prune check app --strict`, 0, ""},
		{"a symbol that glibc has taken in", `lib app/libuse.so 'int pthread_self(); int go() { return !pthread_self(); }' -nostdlib -lm; patchelf --replace-needed libm.so.6 libc.so.6 app/libuse.so; app app/run app/libuse.so; rocm-prune check app --strict; app/run`, 0, ""},
		{"a symbol of a library outside", `lib x/libvendor.so "$GO"; app app/run x/*; rocm-prune check app --system vendor --strict`, 0, ""},
		{
			"a symbol named for a library outside too", `lib x/librocblas-extra.so 'int rocblas_new;'
			lib app/libplug.so 'extern int rocblas_new; int f() { return rocblas_new; }' x/* rocm/lib/librocblas.so.5` + opened + " --system rocblas-extra", 0, "",
		},
		{"a weak symbol", `lib app/libplug.so 'extern int rocblas_new __attribute__((weak)); int f() { return rocblas_new; }' rocm/lib/librocblas.so.5` + opened, 0, ""},
		{
			"the host's symbols", `lib app/libplug.so 'extern int rocblas_hook, unknown; int f() { return rocblas_hook + unknown; }' rocm/lib/librocblas.so.5
			build app/host 'int rocblas_hook; int main() {}' -rdynamic` + opened, 0, "",
		},
		{
			"another copy of the library", newer + `lib app/libplug.so 'extern int rocblas_new; int f() { return rocblas_new; }' new/*
			cp -r new app; cp rocm/lib/librocblas.so.5 app; kernels app gfx1151; kernels app/new gfx1151; rocm-prune check app`, 3, "needs rocblas_new",
		},
		{"the builder's loader", "app app/run rocm/lib/librocblas.so.5 -Wl,--dynamic-linker=/opt/lib/ld-linux-x86-64.so.2; flat app -C out", 3, "started by the loader /opt/lib/ld-linux"},
		{"a loader that users have", "app app/run rocm/lib/librocblas.so.5 -Wl,--dynamic-linker=/opt/ld.so; flat app --system ld --strict -C out", 0, ""},
		{"a loader in the install", "cp /lib64/ld-linux-x86-64.so.2 app; build app/run 'int main() {}' -Wl,--dynamic-linker=$PWD/app/ld-linux-x86-64.so.2; rocm-prune check app", 0, ""},
		{"an executable stack from the start", `lib app/libmine.so "$GO" -Wl,-z,execstack; lib app/libplug.so '' app/libmine.so; app app/run app/libmine.so; rocm-prune check --strict app`, 0, ""},
		{"nodefaultlib in a program", "app app/run rocm/lib/librocblas.so.5 -Wl,-z,nodefaultlib; app/run || flat app -C out", 3, "run cannot find the system's libc.so.6"},
		{"nodefaultlib in a library", needsLibm + "app app/run app/libmine.so; app/run || rocm-prune check app", 3, "libmine.so cannot find the system's libm.so.6"},
		{"nodefaultlib, but loaded", needsLibm + "app app/run app/libmine.so -lm; app/run; rocm-prune check --strict app", 0, ""},
		{"nodefaultlib, but libstdc++ brings it", needsLibm + "app app/run app/libmine.so -l:libstdc++.so.6; rocm-prune check --strict app", 0, ""},
		{"nodefaultlib in a plug-in", needsLibm + "rocm-prune check app; build app/run 'int main() {}' -lm; rocm-prune check --strict app", 0, "warning: libmine.so cannot find"},
		{
			"stumps", `app app/run rocm/lib/librocblas.so.5; for n in 0 1 3; do head -c $n app/run >app/cut$n; done; touch app/empty.sh; echo : >app/ok
			chmod +x app/*; touch app/notes; printf M >app/a.exe; flat app -C out`, 3, "cut0 is damaged: it is empty|cut1 is damaged|cut3 is damaged|a.exe is damaged|4 faults",
		},
		{
			"a pack in the wrong folder", `lib t/lib/librocblas.so.5 '' split.c; kernels t/lib gfx1151; mkdir t/.kpack t/lib/.kpack; echo >t/lib/.kpack/blas_lib_gfx1151.kpack
			rocm-prune check t`, 3, "cannot reach lib/.kpack/blas_lib_gfx1151.kpack",
		},
	})
}

func TestWindowsFolders(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "x86_64-w64-mingw32-gcc")
	const start = `dll() { echo "$2" | x86_64-w64-mingw32-gcc -shared -nostartfiles -xc - -o $1; }
		mkdir t; dll plain.dll 'int f;'; dll hip.dll 'const char name[] = "amd_comgr0702.dll";'`
	// The longest kernel's path gets the length that is given.
	const deep = `mkdir t/bin; cp plain.dll t/bin/rocblas.dll; kernels t/bin gfx1151
		kernel=$PWD//bin/rocblas/library/gfx1151/TensileLibrary_lazy_gfx1151.dat; dir=$(printf %0$(($1 - ${#kernel}))d 0); mv t $dir
		touch $dir/bin/rocblas/library/$(printf %090d 0); rocm-prune check --strict $dir`
	runTrials(t, start, []trial{
		{"comgr is named", "cp hip.dll t/amdhip64_7.dll; rocm-prune check t", 3, "opens amd_comgr0702.dll at its start"},
		{"comgr is not named", "cp plain.dll t/amdhip64_7.dll; rocm-prune check t", 0, "warning: amdhip64_7.dll has no amd_comgr"},
		{"comgr is there", "cp hip.dll t/amdhip64_7.dll; cp plain.dll t/amd_comgr0702.dll; rocm-prune check --strict t", 0, ""},
		{"comgr is the driver's", "cp hip.dll t/amdhip64_7.dll; rocm-prune check --strict --system amd_comgr0702 t", 0, ""},
		{"the longest path that works", "set 259; " + deep, 0, ""},
		{"a path too long", "set 260; " + deep, 3, "TensileLibrary_lazy_gfx1151.dat has a full path of 260 characters"},
	})
}

// bundled leaves out, a flat bundle for two targets with links and packs.
const bundled = `lib t/lib/librocblas.so.5 "$GO" split.c; mv t/lib/librocblas.so.5{,.1}; ln -s librocblas.so.5.1 t/lib/librocblas.so.5
	lib t/lib/libhipblaslt.so.1 ''; mkdir -p t/.kpack t/share/doc/{rocblas,hip} t/lib/hipblaslt/rocisa app/empty; echo >t/lib/hipblaslt/rocisa/a.py
	lib t/lib/libamdhip64.so.7 ''; echo >t/share/doc/rocblas/LICENSE; echo >t/share/doc/hip/LICENSE
	for target in gfx1030 gfx1031; do kernels t/lib $target; echo >t/.kpack/blas_lib_$target.kpack; done
	tar -cf in.tar -C t .; rocm-prune ./in.tar -t all --kpack keep --sha256 "$(sha256sum in.tar)" -C rocm
	app app/run t/lib/librocblas.so.5 t/lib/libamdhip64.so.7; flat app -o first.tar; mkdir out; tar -xf first.tar -C out
	`

func TestWhatABundleTells(t *testing.T) {
	t.Parallel()
	runTrials(t, bundled, []trial{
		{
			"where it came from", `flat app -C b --report report; digest=$(sha256sum <in.tar | cut -c-64); version=$(rocm-prune --version | cut -d' ' -f2)
			for file in report b/share/rocm-prune/bundle.json; do grep "$digest" $file; grep -F "\"rocm_prune_version\": \"$version\"" $file; grep '"tarball": "in.tar"' $file; done
			grep -A1 '"patched"' b/share/rocm-prune/bundle.json | grep librocblas; test ! -e b/hipblaslt/rocisa`, 0, "no licence file was found for: libhipblaslt.so.1\n",
		},
		{"a licence for all", "echo >rocm/LICENSE; flat app -C b --report - | grep -c without_licence", 1, "0\n"},
		{"a dry run", "flat app -n -o a.zip -v; flat app -n -C b; flat app -n >table; test ! -e a.zip -a ! -e b; head -1 table", 0, "would bundle|B  rocblas/library\n"},
		{"a dry run that fits", "flat app -n -o a.tar.gz --max-size 20kB; test ! -e a.tar.gz", 0, ""},
		{"a dry run too large", "flat app -n -o a.tar --max-size 20kB", 3, "largest parts|B  run\n"},
		{"a dry run too large to unpack", "flat app -n -C b --max-size 20kB", 3, "largest parts"},
		{"a file where the list must go", "echo >app/share; flat app --drop share -o a.tar", 3, "since share is not a directory"},
		{"a folder where the list must go", "mkdir -p app/share/rocm-prune/bundle.json; flat app -o a.tar", 2, "place of the bundle's list"},
		{"a name too long", "flat app --prefix $(printf %0255d 0) -o a.tar; tar -xf a.tar; flat app --prefix $(printf %0256d 0) -o a.tar", 3, "wrote a.tar|too long to unpack"},
	})
}

func TestRebundle(t *testing.T) {
	t.Parallel()
	const again = "rocm-prune rebundle out -o again.tar"
	const same = again + "; cmp first.tar again.tar"
	const unpack = "; mkdir new; tar -xf again.tar -C new; rocm-prune check new; new/run"
	runTrials(t, bundled+"rm -r t", []trial{
		{"untouched", same, 0, ""},
		{"uploaded", "mv out sent; cp -rL sent out; chmod -x out/run; rmdir out/empty; " + same, 0, "is a link again: librocblas.so.5\n|executable again: run\n"},
		{"signed", "echo signed >>out/run; echo >out/run.sig; " + again + unpack + "; cmp out/run new/run; ls new/run.sig", 0, "changed since it was bundled: run\n|added since it was bundled: run.sig\n"},
		{"signed as copies", "mv out sent; cp -rL sent out; echo a >>out/librocblas.so.5; echo b >>out/librocblas.so.5.1; " + again + unpack + "; cmp {out,new}/librocblas.so.5", 0, "stays a copy since it differs: librocblas.so.5\n"},
		{"a signed file, for check", "echo more >>out/run; rocm-prune check out", 3, `"rocm-prune rebundle" lists it anew`},
		{"a lost link", "rm out/librocblas.so.5; " + again, 3, "librocblas.so.5 is missing"},
		{"a file that is a folder", "rm out/run; mkdir out/run; " + again, 3, "run has changed"},
		{"a broken program", "truncate -s 900 out/run; " + again, 3, "run is damaged"},
		{"one target", "rm out/kpacks/*1030*; " + again + " -t gfx1031" + unpack +
			"; find new -name '*gfx1030*' | wc -l", 0, "for gfx1031\n|\n0\n"},
		{"no target", again + " -t none" + unpack + "; find new -name '*gfx*' | wc -l", 0, "kernels of rocblas were left out on purpose|\n0\n"},
		{"an absent target", again + " -t gfx1100", 3, "get a bundle that was made anew with -t gfx1100"},
		{"as a zip, into itself", "cd out; for i in 1 2; do rocm-prune rebundle . -o a.zip; done; unzip -q a.zip -d ../z; cd ../z; ./run; rocm-prune check .; ls a.zip librocblas*", 2, "'a.zip': No such|\nlibrocblas.so.5\n"},
		{"under its prefix", "flat app --prefix top/x -o first.tar; rm -r out; mkdir out; tar -xf first.tar -C out; " + same, 0, ""},
		{"with a linked folder", "ln -s empty app/alias; echo >app/empty/f; flat app -o first.tar; tar -xf first.tar -C out; rm out/alias; cp -r out/{empty,alias}; " + same + "; rocm-prune rebundle out -o a.zip; unzip -l a.zip alias/f", 0, "link again: alias\n"},
		{"over one of its files", "rocm-prune rebundle out --format tar -o out/run", 2, "the place of the bundle's own run"},
		{"over one of its folders", "rocm-prune rebundle out --merge -C out/kpacks", 2,
			"the place of the bundle's own kpacks/"},
		{"over itself", "rocm-prune rebundle out -C out", 2, "DIR and --directory are the same"},
		{"no bundle", "rocm-prune rebundle rocm -o a.tar", 2, "is not an unpacked bundle"},
		{"by the main job", "rocm-prune first.tar -t gfx1031 --kpack keep -C new; new/run; rocm-prune check new; rocm-prune rebundle new -o a.tar; find new -name '*gfx1030*' | wc -l", 0, "\n0\n"},
		{"by the main job, after a loss", "rm out/kpacks/*1031*; rocm-prune ./out -t gfx1031 --kpack keep " +
			"--allow-missing -C new; rocm-prune check new", 3, "blas_lib_gfx1031.kpack is missing"},
	})
}

func TestAnAssetIsSlimmedInAnyOrder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	expect(t, dir, `mkdir -p a/{rocblas/library,deps/lib,.kpack}; cd a; touch deps/lib/libz.so .kpack/blas_lib_gfx{1100,1151}.kpack rocblas/library/{Kernels.so-000-gfx{1100,1151}.hsaco,on_gfx1100.md}
		tar -c rocblas deps .kpack | rocm-prune -q -t gfx1151 --kpack blas -C ../slim 2>../said; test ! -s ../said`, 0)
	want := map[string]string{"deps/lib/libz.so": "", ".kpack/blas_lib_gfx1151.kpack": "", "rocblas/library/Kernels.so-000-gfx1151.hsaco": "", "rocblas/library/on_gfx1100.md": ""}
	if got := files(t, filepath.Join(dir, "slim")); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
