package main

import (
	"os"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// findsItsPack returns C for a library whose go() looks for the gfx1151 pack as AMD's
// loader does, and gives 0 if it is there. locate must put the library's path in self.
func findsItsPack(section, locate string) string {
	return "#define _GNU_SOURCE\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n" +
		sample.InC("reference", section, sample.PackReference("../.kpack/blas_lib_@GFXARCH@.kpack")) + locate + `
		char *name = self + strlen(self);
		while (name[-1] != '/' && name[-1] != '\\') name--;
		strcpy(name, strstr((const char *volatile){(const char *)reference}, "/blas_lib") - strlen("../.kpack"));
		strcpy(strchr(name, '@'), "gfx1151.kpack");
		return !fopen(self, "rb"); }`
}

const splitROCm = `kernels rocm/$dir gfx1151; mkdir rocm/.kpack; echo >rocm/.kpack/blas_lib_gfx1151.kpack
`

func TestAFlatBundleFindsItsPacksAnywhere(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "python3")
	run := workshop(t, map[string]string{"pack.c": findsItsPack(".rocm_kpack_ref",
		"#include <dlfcn.h>\nint go() { char self[4200]; Dl_info info; dladdr(reference, &info); realpath(info.dli_fname, self);")})
	run("dir=lib; "+splitROCm+`lib rocm/lib/llvm/lib/libLLVM.so.1 ''; ln -s lib/llvm rocm/llvm
		build rocm/lib/librocblas.so.5.1 '' pack.c rocm/lib/llvm/lib/libLLVM.so.1 -shared -fPIC -Wl,-soname,librocblas.so.5,-rpath,'$ORIGIN/../llvm/lib'
		ln -s librocblas.so.5.1 rocm/lib/librocblas.so.5; ln -s librocblas.so.5 rocm/lib/librocblas.so; echo theirs >rocm/LICENSE
		build build/app 'int go(); int main() { return go(); }' rocm/lib/librocblas.so -Wl,-rpath,$PWD/rocm/lib:; echo mine >build/LICENSE
		build/app; tar -c -C rocm . | rocm-prune -t all --kpack keep -C installed; cp -a installed/lib before`, 0)
	const bundle = "rocm-prune bundle build --rocm installed --layout FLAT "
	run(bundle+"--set-runpath=false -o a.tar", 3, "app cannot reach librocblas.so.5", "leave out --set-runpath=false")
	run(bundle+"--strict --prefix lib/my -o a.tar.gz; "+bundle+"--prefix lib/my -o b.tar.gz; cmp a.tar.gz "+
		"b.tar.gz; "+bundle+"-o a.zip", 0,
		"changed the pack path in the copy of: librocblas.so.5.1", "changed the run path in the copy of: app, librocblas.so.5.1")
	run(`diff -r before installed/lib; rm -r rocm installed; mkdir tar; tar -xf a.tar.gz -C tar; rocm-prune check --strict tar; mv tar/lib/my moved; env -i moved/app
		cat moved/LICENSE moved/share/doc/rocm/LICENSE; readelf -d moved/app; grep -A3 patched moved/share/rocm-prune/bundle.json`, 0, "mine\ntheirs", "[$ORIGIN]", `"librocblas.so.5.1"`)
	run("python3 -m zipfile -e a.zip zip; chmod +x zip/app; env -i zip/app; rocm-prune check zip; echo zip/librocblas*", 0, "\nzip/librocblas.so.5\n")
	run("rm -r moved/share; cp before/librocblas.so.5.1 moved; rocm-prune check moved --system LLVM", 3,
		"cannot reach kpacks/blas_lib_gfx1151.kpack")
}

func TestAFlatBundleForWindows(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "x86_64-w64-mingw32-gcc", "unzip")
	run := workshop(t, map[string]string{"pack.c": findsItsPack(".kpackrf",
		"#include <windows.h>\nint go() { char self[4200]; GetModuleFileNameA(GetModuleHandleA(\"rocblas.dll\"), self, 4096);")})
	run("dir=bin; "+splitROCm+`x86_64-w64-mingw32-gcc -shared pack.c -o rocm/bin/rocblas.dll
		echo 'int go(); int main() { return go(); }' | x86_64-w64-mingw32-gcc -xc - -xnone rocm/bin/rocblas.dll -o app.exe
		rocm-prune bundle app.exe --rocm rocm --layout flat --strict -o a.zip; unzip -q a.zip -d flat; rocm-prune check flat`, 0, "pack path in the copy of: rocblas.dll")
	// The size of the certificate table, in a 64-bit file whose PE header is at 128.
	run(`cp -r rocm signed; printf '\1' | dd of=signed/bin/rocblas.dll bs=1 seek=300 conv=notrunc
		rocm-prune bundle app.exe --rocm signed --layout flat -o a.zip`, 0, "warning: rocblas.dll is signed")
	t.Run("under Wine", func(t *testing.T) {
		if os.Getenv("WINEPREFIX") == "" {
			t.Skip("needs Wine, and WINEPREFIX to name a directory for it")
		}
		run("wine flat/app.exe; cp rocm/bin/rocblas.dll flat; ! wine flat/app.exe", 0)
	})
}

func TestARuntimeAsItsOwnAsset(t *testing.T) {
	t.Parallel()
	dir := buildAgainstROCm(t)
	const bundle = "rocm-prune bundle --rocm rocm --layout flat "
	list := expect(t, dir, bundle+"--only blas -t gfx1151 --drop lib/hipblaslt -o a.tar 2>&1 | grep purpose; tar -xvf a.tar --one-top-level; rocm-prune check a", 0,
		"warning: the kernels of hipblaslt were left out on purpose", "\nlibhipblaslt.so.1\n", "\nrocblas/library/gfx1151/")
	if strings.Contains(list, "MIOpen") || strings.Contains(list, "hipblaslt/") {
		t.Errorf("the bundle holds too much:\n%s", list)
	}
	expect(t, dir, "rocm-prune check a --strict", 3, "on purpose")
	expect(t, dir, bundle+"--only blas --drop '**/Kernels*gfx1151*' -o a.tar", 3, "--drop took")
	expect(t, dir, bundle+"build -t none -C bare; test ! -e bare/rocblas; bare/app; rocm-prune check bare", 0, "kernels of rocblas were left out")
	expect(t, dir, bundle+"build --drop 'lib/librocsolver*' -o a.tar", 0, "libhipblas.so.1.0 may open librocsolver.so at run time; --drop took")
	expect(t, dir, bundle+"--only fft -o a.tar", 3, "no library of fft")
	expect(t, dir, bundle+"--only '' -o a.tar", 2, "nothing to bundle")
	expect(t, dir, "rocm-prune rocm.tar.gz -t none -C sdk; rocm-prune bundle build --rocm sdk -o a.tar", 3, "installed with -t none")
}
