package rules

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

func parse(t testing.TB, extra []byte) *Rules {
	t.Helper()
	r, err := Parse(extra)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestOwners(t *testing.T) {
	r := parse(t, nil)
	for _, tt := range []struct{ why, path, owner string }{
		{"a pack", ".kpack/rand_lib_gfx1036.kpack", "gfx1036"},
		{"a pack's variant", ".kpack/rccl_lib_gfx950:xnack-.kpack", "gfx950"},
		{"a target's directory", "lib/rocblas/library/gfx908", "gfx908"},
		{"the directory decides", "lib/hipblaslt/library/gfx1250v0/extop_gfx942.co", "gfx1250"},
		{"flat", "lib/rocblas/library/TensileLibrary_Type_ZZ_fallback_gfx1034.hsaco", "gfx1034"},
		{"flat, on Windows", "bin/rocblas/library/Kernels.so-000-gfx906-xnack+.hsaco", "gfx906"},
		{"in the middle of a name", "lib/hipblaslt/library/TensileLiteLibrary_lazy_gfx1102_Mapping.dat.zlib", "gfx1102"},
		{"never heard of", "lib/hipsparselt/library/gfx1299/x.co", "gfx1299"},
		{"compute units glued on", "share/miopen/db/gfx90a6e.db.txt", "gfx90a"},
		{"compute units glued on, four digits", "bin/gfx110136.HIP.fdb.txt", "gfx1101"},
		{"a plug-in", "bin/MIOpenCKGroupedConv_gfx1200.dll", "gfx1200"},
		{"a plug-in for another operation", "lib/libMIOpenCKBatchedGemm_gfx942.so", "gfx942"},
		{"a generic pack", ".kpack/blas_lib_gfx11-generic.kpack", "gfx11-generic"},
		{"a generic pack of unknown members", ".kpack/blas_lib_gfx14-generic.kpack", ""},
		{"Composable Kernel", "lib/libdevice_conv_operations_gfx950_xnackp.a", "gfx950"},
		{"hipDNN", "lib/hipdnn_plugins/engines/arch_content/sdpa/gfx942/kernels.kpack", "gfx942"},
		{"rocFFT", "lib/rocfft/1.0.37/rocfft_kernel_cache_gfx942.db", "gfx942"},
		{"rocjitsu", "share/rocjitsu/translations/gfx1250-b0-a0/v1/00.obj", "gfx1250"},
		{"in an asset", "lib/ollama/rocm_v7/rocblas/library/TensileLibrary_lazy_gfx1100.dat", "gfx1100"},
		{"at an asset's root", "hipblaslt/library/gfx942/hipblasltTransform.hsaco", "gfx942"},
		{"a directory in an asset", "rocblas/library/gfx942", "gfx942"},
		{"in an asset, the directory decides", "hipblaslt/library/gfx1250v0/extop_gfx942.co", "gfx1250"},
		{"a pack in an asset", "app/.kpack/blas_lib_gfx1100.kpack", "gfx1100"},
		{"a plug-in at an asset's root", "libMIOpenCKGroupedConv_gfx942.so", "gfx942"},

		{"a header in a folder like a store", "include/rocblas/library/kernels_gfx942.h", ""},
		{"a page in a folder like a target's", "docs/rocblas/library/gfx942/README.md", ""},
		{"a folder that only ends like a store", "myrocblas/library/Kernels.so-000-gfx942.hsaco", ""},
		{"a fallback for all", "lib/rocblas/library/TensileLibrary_Type_ZZ_fallback.dat", ""},
		{"a header", "include/ck/gfx906.hpp", ""},
		{"the kpack loader", "lib/librocm_kpack.so.0", ""},
		{"AMD gives it to all", "lib/rdc/hsaco/gfx908/k.hsaco", ""},
		{"a generic target", "lib/libdevice_conv_operations_gfx12_generic.a", ""},
		{"a program named for a GPU", "bin/gfx942-tool", ""},
		{"not named like a kernel, outside ROCm's store", "extras/lib/rocblas/library/gfx908/k.co", ""},
	} {
		if got := r.Classify(tt.path).Target; got != tt.owner {
			t.Errorf("%s: %s belongs to %q, want %q", tt.why, tt.path, got, tt.owner)
		}
	}
}

func TestVerdicts(t *testing.T) {
	r := parse(t, nil)
	for _, tt := range []struct {
		policy Policy
		path   string
		keep   bool
	}{
		{Policy{Kpack: KpackDrop}, ".kpack", false},
		{Policy{Kpack: KpackDrop}, "lib/hipdnn_plugins/engines/arch_content/gfx1151/k.kpack", false},
		{Policy{}, "include/rocm_kpack/kpack.h", true},
		{Policy{Kpack: "BLAS"}, ".kpack", true},
		{Policy{Kpack: KpackBLAS}, ".kpack/solver_lib_gfx1151.kpack", true},
		{Policy{Kpack: KpackBLAS}, ".kpack/fft_lib_gfx1151.kpack", false},
		{Policy{}, ".kpack/blas_lib_gfx1151.kpack", true},
		{Policy{}, ".kpack/solver_lib_gfx1151.kpack", true},
		{Policy{}, ".kpack/blas_lib_gfx1150.kpack", false},
		{Policy{}, "rocblas/k/blas_lib_gfx1151.kpack", true},
		{Policy{}, "rocblas/k/blas_lib_gfx1150.kpack", false},
		{Policy{}, "kpack/gfx1150.kpack", false},
		{Policy{}, "app/.kpack/fft_lib_gfx1151.kpack", true},
		{Policy{}, "app/nameless.kpack", true},
		{Policy{}, "torch/.kpack/torch_gfx115x.kpack", true},
		{Policy{}, "torch/.kpack/torch_gfx110x.kpack", false},
		{Policy{}, "torch/.kpack/torch_gfx12-0.kpack", false},
		{Policy{}, "torch/.kpack/torch_gfx11-5.kpack", true},
		{Policy{}, "torch/.kpack/torch_gfx139x.kpack", true},
		{Policy{Kpack: KpackDrop}, "rocblas/k/blas_lib_gfx1151.kpack", false},
		{Policy{Kpack: KpackKeep}, ".kpack/fft_lib_gfx1151.kpack", true},
		{Policy{Kpack: KpackKeep}, ".kpack/fft_lib_gfx1150.kpack", false},
		{Policy{Kpack: KpackKeep}, ".kpack/fft_lib_gfx11-generic.kpack", true},
		{Policy{Kpack: KpackKeep}, ".kpack/fft_lib_gfx12-generic.kpack", false},
		{Policy{Drop: []string{`.\share\doc\`}}, "share/doc/a/b", false},
		{Policy{Drop: []string{"share/doc"}}, "share/docs", true},
		{Policy{Drop: []string{"**/*.a"}, Keep: []string{"/lib/"}}, "lib/x.a", true},
		{Policy{Keep: []string{"**/*gfx942*"}}, ".kpack/fft_lib_gfx942.kpack", true},
		{Policy{Keep: []string{".kpack/a[[]1][*].kpack"}}, ".kpack/a[1]*.kpack", true},
		{Policy{Profile: "runtime"}, "include/rocblas/rocblas.h", false},
		{Policy{Profile: "runtime"}, "include/hip/hip_runtime.h", true},
		{Policy{Profile: "runtime"}, "lib/llvm/lib/clang/22/include/stddef.h", true},
		{Policy{Profile: "runtime"}, "lib/llvm/bin/clang", false},
		{Policy{Profile: "runtime"}, "lib/cmake/hip/hip-config.cmake", false},
		{Policy{Profile: "runtime"}, "share/doc/hip/LICENSE.md", true},
		{Policy{Profile: "runtime"}, "lib/llvm/lib/libLLVM.so.22", true},
		{Policy{Profile: "runtime"}, "lib/llvm/amdgcn/bitcode/ocml.bc", true},
		{Policy{Profile: "runtime"}, "lib/rocblas/library/gfx1151/k.co", true},
	} {
		tt.policy.Selection = &Selection{Targets: []string{"gfx1151"}}
		f, err := r.NewFilter(tt.policy)
		if err != nil {
			t.Fatal(err)
		}
		if v := f.Judge(tt.path); v.Keep != tt.keep {
			t.Errorf("%+v: %s has the verdict %+v", tt.policy, tt.path, v)
		}
	}
}

func TestSpellings(t *testing.T) {
	r := parse(t, nil)
	for list, want := range map[string]string{
		"gfx1151;gfx1100":                        "gfx1100 gfx1151",
		"\ufeff GFX1100,,\r\ngfx1100 \t'gfx90A'": "gfx90a gfx1100",
		`["gfx942", "gfx950"]`:                   "gfx942 gfx950",
		"gfx942:sramecc+:xnack-":                 "gfx942",
		"amdgcn-amd-amdhsa--gfx90a:xnack+":       "gfx90a",
		"gfx942,device-gfx950":                   "gfx942 gfx950",
		"gfx110x":                                "gfx1100 gfx1101 gfx1102 gfx1103",
		"gfx110X-dgpu":                           "gfx1100 gfx1101 gfx1102",
		"gfx94X":                                 "gfx942",
		"gfx11-generic":                          "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1154",
		"gfx90a-dcgpu gfx906-DGPU":               "gfx906 gfx90a",
		"gfx000 gfx117X amdgcnspirv":             "gfx1170 gfx1171 gfx1172",
		"gfx1250-strict":                         "gfx1250",
		"native":                                 "gfx1170",
		"device-all":                             "",
	} {
		s, err := r.Select([]string{list}, SelectOptions{Native: func() ([]string, error) { return []string{"gfx1170"}, nil }})
		if err != nil || strings.Join(s.Targets, " ") != want || s.All != (want == "") {
			t.Errorf("%q: got %v, %v, want %s", list, s, err, want)
		}
	}
	for typo, hint := range map[string]string{"gfx1511": "gfx1151", "gfx09a": "gfx90a", "1100": "gfx1100"} {
		if _, err := r.Select([]string{typo}, SelectOptions{}); !errors.Is(err, fault.ErrUsage) || !strings.Contains(fault.Hint(err), hint) {
			t.Errorf("%s: got %v with the hint %q", typo, err, fault.Hint(err))
		}
	}
}

func TestNoOtherGPUIsSuggested(t *testing.T) {
	r := parse(t, nil)
	for typo, want := range map[string]string{
		"gfx1013": "", "gfx1155": "", "gfx1210": "", "gfx902": "", "gfx11510": "", "RX 570": "", "gxf1100": "gfx1100", "gfx115": "gfx115X-all",
	} {
		_, err := r.Select([]string{typo}, SelectOptions{})
		if unknown, ok := errors.AsType[*TargetError](err); !ok || unknown.Nearest != want {
			t.Errorf("%s: got %#v, want %q", typo, err, want)
		}
	}
}

func TestAProductGivesItsOwnTargetOrNone(t *testing.T) {
	r := parse(t, nil)
	queries := map[string]string{
		"Radeon RX 570": "", "RX 560": "", "AMD Radeon RX Vega 11 Graphics": "", "Radeon Vega 10 Graphics": "", "Radeon Vega Graphics": "",
		"Radeon HD 7700": "", "RX 7900S": "", "Ryzen 5 7600": "", "AMD Radeon(TM) 610M": "",
		"Radeon RX Vega56 8GB": "gfx900", "AMD Radeon RX 6800S": "gfx1032", "AMD Radeon RX 5600M": "gfx1010", "7900xtx": "gfx1100",
		"AMD Ryzen 7 PRO 7840U w/ Radeon 780M Graphics": "gfx1103", "MI300": "gfx942", "Radeon 8065S": "gfx1151", "AMD RYZEN AI MAX+ 392": "gfx1151", "Ryzen AI Max+ PRO 495": "gfx1151", "1151": "gfx1151", "gfx120": "gfx1200 gfx1201",
	}
	for target, known := range r.Targets {
		for _, product := range known.Products {
			queries["AMD Radeon(TM) "+product+" 16GB"] = target
		}
	}
	for query, want := range queries {
		if got := strings.Join(r.Search(query), " "); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestRoot(t *testing.T) {
	for names, want := range map[string]string{
		"lib lib/x":                             "lib/x",
		"rocm-7 rocm-7/README":                  "README",
		"any any/lib/x":                         "lib/x",
		"opt/rocm/core/bin opt/rocm/core/lib/x": "lib/x",
		"rocm/bin rocm/core-10.2/lib/x":         "lib/x",
		"rocm/core-10.2/lib/x rocm/lib":         "lib",
		"opt/rocm/core-10.1/lib/x opt/rocm/bin opt/rocm/core-10.2/lib/y": "lib/y",
		"lib share/core-1.0/lib/x":                                       "share/core-1.0/lib/x",
		"lib extras/core-1.0/lib/x":                                      "extras/core-1.0/lib/x",
		"lib extras/lib/x":                                               "extras/lib/x",
	} {
		root, last := parse(t, nil).NewRoot(), ""
		for last = range strings.FieldsSeq(names) {
			root.See(last)
		}
		if got := root.Relative(last); got != want {
			t.Errorf("after %s: got %s, want %s", names, got, want)
		}
	}
}

func TestTheZeroRulesKnowNothing(t *testing.T) {
	var r Rules
	if _, err := r.Select([]string{"gfx1151"}, SelectOptions{}); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("Select: %v", err)
	}
	if _, err := r.NewFilter(Policy{}); err == nil {
		t.Error("it has a profile")
	}
	const path = "lib/rocblas/library/gfx1151"
	r.NewRoot().See(path)
	if r.ComponentsOf(path) != nil || r.Classify(path) != (Class{}) || len(r.Search("8060S")) > 0 {
		t.Error("it knows something")
	}
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func frozenSample(t testing.TB) []byte { return read(t, "../testdata/formats/rules-v1.toml") }

func TestFrozenSample(t *testing.T) {
	r := parse(t, frozenSample(t))
	s, err := r.Select([]string{"gfx117X"}, SelectOptions{})
	if err != nil {
		t.Fatal(err)
	}
	f, err := r.NewFilter(Policy{Selection: s, Profile: "tiny", Kpack: KpackBLAS})
	if err != nil {
		t.Fatal(err)
	}
	for path, keep := range map[string]bool{
		"lib/mylib/gfx1170.bin": true, "lib/mylib/gfx942.bin": false, "share/a": false, "share/doc/a": true, ".kpack/mine_lib_gfx1171.kpack": true,
	} {
		if f.Judge(path).Keep != keep {
			t.Errorf("%s: %+v", path, f.Judge(path))
		}
	}
	if r.Channels["stable"].URL != "https://mirror.example/stable/" || !slices.Contains(r.Libraries.SystemLinux, "vulkan") {
		t.Errorf("the channel or the libraries were lost: %+v", r.Channels["stable"])
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := frozenSample(t)
	wide := func(order binary.ByteOrder, mark string) []byte {
		encoded, _ := binary.Append(nil, order, utf16.Encode([]rune(mark+string(clean))))
		return encoded
	}
	want := parse(t, clean)
	for name, file := range map[string][]byte{
		"CRLF":                      bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n")),
		"BOM":                       append([]byte("\ufeff"), clean...),
		"UTF-16 LE":                 wide(binary.LittleEndian, "\ufeff"),
		"UTF-16 BE":                 wide(binary.BigEndian, "\ufeff"),
		"CR":                        bytes.ReplaceAll(clean, []byte("\n"), []byte("\r")),
		"a comment in Windows-1252": append([]byte("# caf\xe9\n"), clean...),
		"no-break spaces":           bytes.ReplaceAll(clean, []byte(" = "), []byte(" =\u00a0")),
		"blank lines":               bytes.ReplaceAll(clean, []byte("\n"), []byte("\n \n\n")),
		"letter case":               []byte(strings.NewReplacer("version", "Version", "[targets]", "[TARGETS]", `"gfx1170", "gfx1171"`, `"GFX1170", "Gfx1171"`, "gfx1171 =", "GFX1171 =", "tiny", "Tiny").Replace(string(clean))),
	} {
		got := parse(t, file)
		got.matchers, want.matchers, got.digest = nil, nil, want.digest
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives other rules", name)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for file, cause := range map[string]string{
		"":                                       "version = 1",
		"```toml\nversion = 1\n```":              "code fence",
		"v\x00e\x00r\x00":                        "without a byte order mark",
		"version=1\nprofiles.x.drop=['caf\xe9']": "not UTF-8",
		`version = "1"`:                          "without quotes",
		"version = 3\nnew = 1":                   "newer rocm-prune",
		"version=2\ncomponents.x.needs=['y']":    `needs "y"`,
		"version=2\ncomponents.x.paths=['[']":    "unclosed",
		"version = 1\n[store.x]":                 `line 2: unknown key "store.x"`,
		"version = 1\n[targets\n":                "line 2",
		"version = 1\n[targets.rx7900]":          "form of gfx90a",
		"version = 1\nfamilies.x=['y']":          `names "y"`,
		"version=1\nstores.x.owned=['']":         "{target} once",
		strings.Repeat("#", 1<<20+1):             "limit of 1 MiB",
	} {
		if _, err := Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q: got %v, want %s", file, err, cause)
		}
	}
}

func TestPrintedRulesCanBeReadBack(t *testing.T) {
	printed, err := parse(t, frozenSample(t)).TOML()
	if err != nil {
		t.Fatal(err)
	}
	if got := parse(t, []byte(printed)).Classify("lib/mylib/gfx942.bin"); got != (Class{"mylib", "gfx942"}) {
		t.Errorf("got %+v", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(read(f, "../testdata/formats/rules-v2.toml"), "gfx90a", "lib/libmine.so")
	f.Add(frozenSample(f), "gfx117X;gfx90a:xnack+", "lib/mylib/gfx1170.bin")
	f.Fuzz(func(t *testing.T, file []byte, list, path string) {
		r, err := Parse(file)
		if err != nil {
			return
		}
		s, err := r.Select([]string{list}, SelectOptions{AllowUnknown: true, Native: func() ([]string, error) { return nil, nil }})
		if err != nil {
			return
		}
		filter, err := r.NewFilter(Policy{Selection: s, Keep: []string{"**"}, Drop: []string{list}})
		if err == nil && path != "" && path[0] != '/' && !filter.Judge(path).Keep {
			t.Errorf("--keep lost to %v", filter.Judge(path))
		}
	})
}
