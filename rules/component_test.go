package rules

import (
	"errors"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

func TestOnly(t *testing.T) {
	r := parse(t, read(t, "../testdata/formats/rules-v2.toml"))
	for _, tt := range []struct{ only, profile, keeps, drops string }{
		{
			"BLAS", "runtime",
			"lib/libhipblas.so.3 lib/librocsolver.so.0.7 bin/libhipblaslt.dll bin/amdhip64_7.dll bin/rocblas/library/gfx1151/k.co " +
				"lib/llvm/lib/libLLVM.so.22.0git lib/rocm_sysdeps/lib/librocm_sysdeps_z.so.1 lib/librocprofiler-register.so.0 " +
				".kpack/blas_lib_gfx1151.kpack lib/libnextmonth.so .kpack/nextmonth_lib_gfx1151.kpack lib/libmyblas.so lib/librocjitsu_gfx1250_b0_to_a0.so.0",
			"lib/libMIOpen.so.1 bin/MIOpen.dll bin/gfx115128.HIP.fdb.txt lib/librccl.so.1 lib/librocfft.so.0 .kpack/fft_lib_gfx1151.kpack " +
				"lib/librocprofiler-sdk.so.1 bin/rocgdb lib/rocm_sysdeps/share/terminfo/x/xterm lib/llvm/lib/libMLIR.so opt/mine " +
				"lib/librpp.so.3 lib/libhipfile.so.0 bin/mirage lib/librocjitsu.so lib/libprofiler-hub.so.0 lib/hipblaslt/rocisa/_rocisa.so",
		},
		{
			"blas", "sdk",
			"lib/llvm/bin/clang++ bin/hipconfig lib/cmake/hip-lang/a.cmake lib/cmake/hipblas/a.cmake include/rocwmma/a.hpp lib/amdhip64.lib",
			"lib/llvm/bin/flang lib/llvm/lib/libLLVMCore.a include/miopen/miopen.h",
		},
		{"miopen", "runtime", "include/rocrand/rocrand_xorwow.h", "include/miopen/miopen.h"},
		{"all", "runtime", "bin/rocminfo lib/libtest_linking_lib3.so", "bin/rocfft-test bin/rocfft_gtest.data"},
		{"tests", "runtime", "bin/rocblas-bench", "lib/libMIOpen.so"},
		{"rccl", "runtime", "share/rocjitsu/translations/index", "share/rocjitsu/configs"},
		{"smi", "sdk", "bin/amd-smi lib/libamd_smi.so.26 .info/version", "lib/libamdhip64.so.7 lib/librocblas.so.5 lib/llvm/bin/clang"},
		{"mine", "sdk", "lib/libmine.so.1 opt/mine/x lib/mine-data/a.bin lib/librocfft.so include/rocprim/a.hpp", "lib/librocblas.so"},
		{"smi, all", "sdk", "lib/librccl.so", ".kpack/fft_lib_gfx1151.kpack"},
	} {
		f, err := r.NewFilter(Policy{Selection: &Selection{Targets: []string{"gfx1151"}}, Only: []string{tt.only}, Profile: tt.profile})
		if err != nil {
			t.Fatal(err)
		}
		for keep, paths := range map[bool]string{true: tt.keeps, false: tt.drops} {
			for path := range strings.FieldsSeq(paths) {
				if verdict := f.Judge(path); verdict.Keep != keep {
					t.Errorf("%s with the profile %s: %s has the verdict %+v", tt.only, tt.profile, path, verdict)
				}
			}
		}
	}
}

func TestKindsOfNames(t *testing.T) {
	r := parse(t, nil)
	for component, paths := range map[string]string{
		"tests": "bin/rocsolver-test bin/hipfft-bench.exe bin/hipsolver_gtest.data bin/test_block_scan " +
			"bin/benchmark_warp_sort bin/sort.hip " +
			"bin/broadcast_perf bin/layout_test bin/hipdnn_frontend_tests bin/hipdnn_sample_batchnorm " +
			"bin/gemm_A_B-bench bin/rocblas_smoke.yaml " +
			"bin/rocsparse-example-axpyi clients/matrices/a.csr tests/new/run.py share/new-tests/env.sh " +
			"lib/libtest_linking_lib3.so",
		"profiler": "lib/python/site-packages/rocprofsys/a.so lib/python3.15/site-packages/rocpd/a.so " +
			"lib/python3/dist-packages/rocprofnew/a.so bin/rocprof-sys-sample",
		"smi":      "lib/python3.12/site-packages/amdsmi/a.py",
		"fortran":  "lib/llvm/lib/clang/30/lib/amdgcn-amd-amdhsa/libflang_rt.runtime.a",
		"llvm-dev": "lib/llvm/lib/libclang.so.30 lib/llvm/bin/lldb-tblgen",
		"hip":      "lib/llvm/lib/libclang-cpp.so.30",
		"compiler": "lib/llvm/lib/clang/30/lib/linux/libclang_rt.builtins-x86_64.a",
		"": "bin/llama-bench bin/test-backend-ops bin/rocm-bandwidth-test bin/latest " +
			"lib/python/site-packages/numpy/a.so",
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := strings.Join(r.ComponentsOf(path), " "); got != component {
				t.Errorf("%s belongs to %q, want %q", path, got, component)
			}
		}
	}
}

func TestAnUnknownComponentGetsTheNearest(t *testing.T) {
	for typed, hint := range map[string]string{"blass": "blas?", "rocBLAS": "mean blas?", "prof": "profiler", "everything": "base, blas"} {
		if _, err := parse(t, nil).NewFilter(Policy{Only: []string{typed}}); !errors.Is(err, fault.ErrUsage) || !strings.Contains(fault.Hint(err), hint) {
			t.Errorf("%s: got %v with the hint %q", typed, err, fault.Hint(err))
		}
	}
}

// A library that is opened at run time is in no import table, so the proof before a
// commit cannot miss it. The rules themselves must agree.
func TestAComponentNeedsWhatItsLibrariesOpen(t *testing.T) {
	r := parse(t, nil)
	owner := func(library string) string {
		return append(r.ComponentsOf("lib/lib"+strings.TrimSuffix(library, "*")+".so"), "")[0]
	}
	for opener, opened := range r.Libraries.Opens {
		for _, library := range opened {
			if !r.withNeeds([]string{owner(opener)}, false)[owner(library)] {
				t.Errorf("%s of %q opens %s of %q", opener, owner(opener), library, owner(library))
			}
		}
	}
}
