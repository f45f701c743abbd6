package bundle_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/bundle"
)

// installed returns options for a program and an install with a split library.
func installed(t *testing.T) bundle.Options {
	t.Helper()
	oracle.Need(t, "gcc")
	dir := t.TempDir()
	code := sample.InC("reference", ".rocm_kpack_ref", sample.PackReference("../.kpack/fft_lib_@GFXARCH@.kpack")) + "char filler[300000] = {1};"
	oracle.Run(t, []byte(code), "bash", "-ec", `cd "$0"; mkdir -p tree/lib/rocfft tree/.kpack; echo >tree/.kpack/fft_lib_gfx1151.kpack
		gcc -shared -xc - -o tree/lib/librocfft.so.0 -Wl,-soname,librocfft.so.0
		program() { echo 'int main() {}' | gcc -xc - -xnone -o $1 -Wl,--no-as-needed,-rpath,$2 tree/lib/librocfft.so.0; }
		program app /build/of/rocm/lib; program tree/lib/rocfft/helper '$ORIGIN/../../lib'`, dir)
	rocm := filepath.Join(dir, "rocm")
	if _, err := prune.Run(t.Context(), prune.Options{Source: filepath.Join(dir, "tree"), Targets: []string{"all"}, Kpack: prune.KpackKeep, Directory: rocm}); err != nil {
		t.Fatal(err)
	}
	return bundle.Options{Apps: []string{filepath.Join(dir, "app")}, ROCm: rocm, Directory: filepath.Join(dir, "out")}
}

func TestEachLayoutPassesItsCheck(t *testing.T) {
	t.Parallel()
	for layout, want := range map[bundle.Layout][]bundle.Patch{
		bundle.LayoutBin: {
			{Path: "bin/app", What: "run path", Old: "/build/of/rocm/lib", New: "$ORIGIN"},
			{Path: "bin/librocfft.so.0", What: "pack path", Old: "../.kpack/fft_lib_@GFXARCH@.kpack",
				New: "../kpacks/fft_lib_@GFXARCH@.kpack"},
		},
		bundle.LayoutFlat: {
			{Path: "app", What: "run path", Old: "/build/of/rocm/lib", New: "$ORIGIN"},
			{Path: "librocfft.so.0", What: "pack path", Old: "../.kpack/fft_lib_@GFXARCH@.kpack",
				New: ".//kpacks/fft_lib_@GFXARCH@.kpack"},
			{Path: "rocfft/helper", What: "run path", Old: "$ORIGIN/../../lib", New: "$ORIGIN/.."},
		},
	} {
		opts := installed(t)
		opts.Layout, opts.Strict = layout, true
		made, err := bundle.Make(t.Context(), opts)
		if err != nil || !reflect.DeepEqual(made.Patches, want) {
			t.Fatalf("%s: got %v, %v", layout, made.Patches, err)
		}
		checked, err := bundle.Check(t.Context(), opts.Directory, opts.CheckOptions)
		if err != nil || !reflect.DeepEqual(checked.Binaries, made.Binaries) || checked.Glibc != made.Glibc || !reflect.DeepEqual(checked.Targets, []string{"gfx1151"}) {
			t.Errorf("%s: the check gives %+v, %v", layout, checked, err)
		}
	}
}

func TestAStoredBundleIsMadeAgain(t *testing.T) {
	t.Parallel()
	list, err := os.ReadFile("../../testdata/formats/bundle-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	oracle.Run(t, list, "bash", "-ec", `cd "$0"; mkdir -p share/rocm-prune; cat >share/rocm-prune/bundle.json; echo signed >notes`, dir)
	report, err := bundle.Remake(t.Context(), dir, bundle.Options{DryRun: true})
	if report.Tarball != "rocm.tar.gz" || report.TarballSHA256 != strings.Repeat("ab", 32) ||
		report.ToolVersion != "devel" {
		t.Errorf("got %+v", report.Provenance)
	}
	if report.Version != "10.1.0" || !reflect.DeepEqual(report.Differences,
		[]bundle.Difference{{Path: "notes", What: "changed"}}) {
		t.Errorf("got %+v", report)
	}
	if !errors.Is(err, prune.ErrUnfit) || !strings.Contains(err.Error(), "app is missing") {
		t.Errorf("got %v", err)
	}
	for _, opts := range []bundle.Options{{Apps: []string{"a"}}, {ROCm: "a"}, {Kpack: "blas"}, {Layout: "flat"},
		{KeepRunPaths: true}} {
		opts.DryRun = true
		if _, err := bundle.Remake(t.Context(), dir, opts); !errors.Is(err, prune.ErrUsage) {
			t.Errorf("%+v: got %v", opts, err)
		}
	}
}

func TestAChangeIsNoticedUnderAPatch(t *testing.T) {
	t.Parallel()
	opts := installed(t)
	library := filepath.Join(opts.ROCm, "lib/librocfft.so.0")
	content, err := os.ReadFile(library)
	if err != nil {
		t.Fatal(err)
	}
	content[len(content)/2]++
	if err := os.WriteFile(library, content, 0o755); err != nil {
		t.Fatal(err)
	}
	opts.Layout = bundle.LayoutFlat
	if _, err := bundle.Make(t.Context(), opts); !errors.Is(err, prune.ErrUnfit) || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(opts.Directory); err == nil {
		t.Error("a bundle was left")
	}
}
