package main

import (
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
)

// What bundle makes of the user's own files.

const (
	blasOnly   = `lib rocm/lib/libamdhip64.so.7 ''; lib rocm/lib/librocblas.so.5 "$GO" rocm/lib/libamdhip64.so.7; kernels rocm/lib gfx1151; `
	flatBundle = "rm -rf out; rocm-prune bundle --rocm rocm --layout flat -C out "
)

func TestAProgramBringsItsOwnLibraries(t *testing.T) {
	t.Parallel()
	run := workshop(t, nil)
	run(blasOnly+`lib far/libdeep.so.1.2 'int deep;' rocm/lib/librocblas.so.5; lib b/bin/sub/libnear.so 'int near;'; lib vendor/libssl.so.3 ''
		lib b/lib/libmine.so 'int go();' far/libdeep.so.1.2 vendor/libssl.so.3 -Wl,-rpath,$PWD/far:$PWD/vendor
		app b/bin/server b/lib/libmine.so b/bin/sub/libnear.so rocm/lib/librocblas.so.5 -lm -Wl,-rpath,'$ORIGIN/../lib:$ORIGIN/sub':/usr/lib/x86_64-linux-gnu
		lib b/bin/libggml-hip.so '' rocm/lib/librocblas.so.5; lib b/bin/libggml-cpu.so ''; build b/bin/bench 'int main() {}'`, 0)
	run(flatBundle+"b/bin/server --system ssl; test ! -e out/libssl.so.3", 0)
	output := run(flatBundle+"b/bin/server b/bin/libggml-hip.so; rm -r b far vendor rocm; out/server; cd out; echo *.so* sub/*", 0)
	const want = "libamdhip64.so.7 libdeep.so.1.2 libggml-hip.so libmine.so librocblas.so.5 libssl.so.3 sub/libnear.so\n"
	if !strings.HasSuffix(output, want) || strings.Contains(output, "plug-ins") {
		t.Error(output)
	}
}

func TestWhatIsNotTakenForAProgramsOwnLibrary(t *testing.T) {
	t.Parallel()
	run := workshop(t, nil)
	run(blasOnly+`lib rocm/lib/libomp.so "$GO"; lib opt/libomp.so 'int go() { return 1; }'; app omp/server opt/libomp.so -Wl,-rpath,$PWD/opt
		`+flatBundle+"omp/server; out/server", 0)
	run(`for name in a b; do lib $name/libimpl.so "$GO"; app $name/$name $name/libimpl.so; done; `+flatBundle+"a/a b/b", 2, "would both be libimpl.so")
	run(`build c/nameless.so "$GO" -shared -fPIC; app c/c $PWD/c/nameless.so; `+flatBundle+"c", 3, "by its path on the build machine", "-soname")
}

func TestATargetNeedsSomethingThatIsForIt(t *testing.T) {
	t.Parallel()
	run := workshop(t, nil)
	run(blasOnly+`lib rocm/lib/llvm/lib/libomp.so "$GO"; app cpu/server rocm/lib/llvm/lib/libomp.so`, 0)
	run(flatBundle+"cpu -t gfx1151", 3, "no library of ROCm and no GPU code")
	run(flatBundle+"cpu -t none; "+flatBundle+"cpu; rocm-prune check out -t gfx1151", 3, "no library of ROCm and no GPU code")
}

func TestOpenedNamesAreFoundInAnyProgram(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "rustc")
	run := workshop(t, map[string]string{
		"a.rs": `extern "C" { fn dlopen(name: *const std::ffi::c_char, mode: i32) -> usize; }
			fn main() { let name = std::ffi::CString::new("librocblas.so.5").unwrap(); assert!(unsafe { dlopen(name.as_ptr(), 2) } != 0, "7 is no handle") }`,
	})
	run(blasOnly+`mkdir rust; rustc a.rs -o rust/server
		build data/server 'char name[] = "librocblas.so.5"; void *dlopen(); int main() { return !dlopen(name, 2); }'
		app bare/server -xc <(opens librocblas.so.5); head -c 4 /dev/zero | dd of=bare/server bs=1 seek=60 conv=notrunc status=none
		for app in rust data bare; do `+flatBundle+`$app; out/server; done`, 0)
	run(`build words/server 'int main() { puts("install librocblas.so.5 for more speed"); }'; `+flatBundle+"words; test ! -e out/librocblas.so.5", 0)
}

func TestWhatAnUploadDoesToABundle(t *testing.T) {
	t.Parallel()
	run := workshop(t, nil)
	run(blasOnly+`mkdir rocm/.kpack; echo >rocm/.kpack/blas_lib_gfx1151.kpack; app app/server rocm/lib/librocblas.so.5; chmod -x app/server
		lib app/libplug.so.1 ''; ln -s libplug.so.1 app/libplug.so; `+flatBundle+"app; out/server", 0)
	const copied, again = "rm -rf in new; cp -a out in; ", "; rocm-prune rebundle in -C new"
	run(copied+"echo text >in/server"+again, 3, "server was a program or library, and is none any more")
	run(copied+"rm in/libplug.so; echo text >in/libplug.so"+again, 3, "libplug.so was a program or library")
	run(copied+"rm in/libplug.so; printf libplug.so.1 >in/libplug.so"+again+"; test -L new/libplug.so", 0)
}

func TestCheckKnowsNewToolchains(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "eu-strip")
	run := workshop(t, map[string]string{"map": "GLIBC_2.2.5 { f; }; GLIBC_ABI_GNU2_TLS { mark; };"})
	run(`build debug/app 'int main() {}' -g; eu-strip -f debug/app.debug debug/app; rocm-prune check debug --strict`, 0, "checked 1 binary")
	run(`lib stub/libm.so.6 'int f, mark;' -Wl,--version-script=map; build new/app 'extern int mark; int main() { return mark; }' stub/libm.so.6
		rocm-prune check new --max-glibc 2.41`, 3, "needs glibc 2.43")
}

func TestAMDsWheelsGetTheirOwnHint(t *testing.T) {
	t.Parallel()
	run := workshop(t, nil)
	run(`lib site/_rocm_sdk_core/lib/libamdhip64.so.7 ''; libraries=site/_rocm_sdk_libraries/lib; kernels $libraries gfx1151
		lib $libraries/librocblas.so.5 "$GO" site/_rocm_sdk_core/lib/*; app app/server $libraries/librocblas.so.5`, 0)
	for dir, status := range map[string]int{"site/_rocm_sdk_libraries": 3, "site/_rocm_sdk_devel": 2, "site": 3} {
		run("rocm-prune bundle app -n --rocm "+dir, status, "rocm-sdk init")
	}
}
