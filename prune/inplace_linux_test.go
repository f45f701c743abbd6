package prune_test

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

// rocmTree is an unpacked ROCm with chains of links, a hard link to another target's file, and a user's file.
const rocmTree = ".info/version=10.1.0 notes.txt=mine include/rocblas/h.h=h .kpack/fft_lib_gfx1151.kpack=f " +
	".kpack/fft_lib_gfx942.kpack=f lib/rocblas/library/gfx942/Kernels.so-000-gfx942.hsaco=k " +
	"lib/rocblas/library/Kernels.so-000-gfx1151.hsaco=k lib/librocblas.so.5=b lib/libMIOpen.so.1.0=m " +
	"lib/libMIOpen.so.1->libMIOpen.so.1.0 lib/a->b lib/b->z lib/z->libMIOpen.so.1 lib/nowhere->none"

func plantROCm(t *testing.T, dir string) {
	t.Helper()
	plant(t, dir, rocmTree)
	check(t, os.Link(filepath.Join(dir, ".kpack/fft_lib_gfx942.kpack"), filepath.Join(dir, "lib/shared")))
}

func inPlace(dir string, opts prune.Options) prune.Options {
	opts.Source, opts.InPlace = dir, true
	return opts
}

func TestInPlaceLeavesWhatACopyHas(t *testing.T) {
	t.Parallel()
	for _, opts := range []prune.Options{
		{}, {Only: []string{"blas"}, Profile: "runtime"}, {Targets: []string{"none"}, Only: []string{"smi"}},
		{Drop: []string{"lib/rocblas/library/gfx942"}, Keep: []string{"**/*gfx942.hsaco"}},
	} {
		dir, want := t.TempDir(), t.TempDir()
		plantROCm(t, dir)
		copying := opts
		copying.Source, copying.Directory, copying.Kpack = dir, want, prune.KpackKeep
		mustRun(t, nil, copying)
		out, report := mustRun(t, nil, inPlace(dir, opts))
		sameTree(t, snapshot(t, dir), snapshot(t, want))
		if _, err := os.Lstat(filepath.Join(dir, ".rocm-prune")); err == nil || len(out) > 0 {
			t.Errorf("%+v has written something", opts)
		}
		if report.FreedBytes != report.Dropped.Bytes-1 { // one byte has another hard link
			t.Errorf("%+v has freed %d of %d bytes", opts, report.FreedBytes, report.Dropped.Bytes)
		}
	}
}

// A stoppingContext has ended as soon as a condition holds.
type stoppingContext struct {
	context.Context
	hasStopped func() bool
}

func (c stoppingContext) Err() error {
	if c.hasStopped() {
		return context.Canceled
	}
	return nil
}

func TestInPlaceIsFinishedByTheSameCall(t *testing.T) {
	t.Parallel()
	stopAtEachEntry(t,
		prune.Options{Targets: []string{"none"}, Only: []string{"smi"}, Drop: []string{".info", ".kpack"}})
	stopAtEachEntry(t, prune.Options{Targets: []string{"gfx1151"}, Only: []string{"fft"}}) // its kernels go too
}

func stopAtEachEntry(t *testing.T, opts prune.Options) {
	t.Helper()
	want := t.TempDir()
	plantROCm(t, want)
	entries := len(snapshot(t, want))
	mustRun(t, nil, inPlace(want, opts))

	for left := entries - 1; left > len(snapshot(t, want)); left-- {
		dir := t.TempDir()
		plantROCm(t, dir)
		ctx := stoppingContext{context.Background(), func() bool { return len(snapshot(t, dir)) <= left }}
		if _, err := prune.Run(ctx, inPlace(dir, opts)); err == nil || len(snapshot(t, dir)) != left {
			t.Fatalf("it has not stopped with %d entries left: %v", left, err)
		}
		mustRun(t, nil, inPlace(dir, opts))
		sameTree(t, snapshot(t, dir), snapshot(t, want))
	}
}

func TestInPlaceRefusesBeforeItDeletes(t *testing.T) {
	t.Parallel()
	runtime := prune.Options{Profile: "runtime"}
	install := func(below string, opts prune.Options) func(string) {
		return func(home string) {
			opts.Directory, opts.Merge, opts.Targets = filepath.Join(home, below), true, []string{"all"}
			mustRun(t, withKernel(sample.Kernel("gfx942")), opts)
		}
	}
	linkKernel := func(home string) {
		library := filepath.Join(home, "rocm/lib/rocblas/library")
		check(t, os.Symlink(library+"/gfx942/Kernels.so-000-gfx942.hsaco", library+"/TensileLibrary_lazy_gfx1151.dat"))
	}
	add := func(files string) func(string) { return func(home string) { plant(t, home, files) } }

	for _, tt := range []struct {
		why, dir string
		prepare  func(home string) // which has the ROCm in rocm
		opts     prune.Options
		words    string
	}{
		{why: "no targets", opts: prune.Options{Targets: []string{" "}}, words: "needs the targets by name"},
		{why: "an absent target", opts: prune.Options{Targets: []string{"gfx1031"}}, words: "no rocBLAS kernels"},
		{why: "an output", opts: prune.Options{OutputFile: "a.tar"}, words: "does not go with --output"},
		{why: "a file", dir: "rocm/notes.txt", words: "needs the directory"},
		{why: "an install", prepare: install("rocm", prune.Options{}), opts: runtime,
			words: "-t gfx1151 --profile runtime"},
		{why: "an install below", prepare: install("rocm/mine", prune.Options{}), words: "mine is an install"},
		{
			why: "an install above", dir: "mine/opt", prepare: install("mine", prune.Options{Prefix: "opt"}),
			words: "mine is an install",
		},
		{why: "links that lead out", dir: "links", prepare: add("links/lib->../rocm/lib"), words: "lead out of it"},
		{why: "other software beside it", dir: ".", prepare: add("zlib/include/z.h=z"), opts: runtime,
			words: "more than"},
		{why: "a home directory", dir: ".", prepare: add("bin/x=x src/include/z.h=z"), opts: runtime,
			words: "more than"},
		{
			why: "a --drop that reaches it", dir: ".", prepare: add("zlib/share/doc/z=z"),
			opts: prune.Options{Drop: []string{"share/doc"}}, words: "more than ROCm",
		},
		{
			why: "a second ROCm", dir: ".", prepare: add("other/lib/rocblas/library/Kernels.so-000-gfx90a.hsaco=k"),
			words: "more than one ROCm",
		},
		{why: "an absolute link of the target", prepare: linkKernel, words: "is kept, but leads to"},
		{
			why: "another user's .local", dir: ".local", prepare: func(home string) { plantROCm(t, home+"/.local") },
			opts: runtime, words: "more than ROCm",
		},
		{
			why: "an absent target, without rocBLAS", dir: "fft", prepare: add("fft/.kpack/fft_lib_gfx942.kpack=f"),
			opts: prune.Options{Only: []string{"fft"}}, words: "no files for gfx1151; it has gfx942",
		},
		{why: "a shared prefix", prepare: add("rocm/conda-meta/history=x"), opts: runtime, words: "more than ROCm"},
	} {
		home := t.TempDir()
		plantROCm(t, filepath.Join(home, "rocm"))
		if tt.prepare != nil {
			tt.prepare(home)
		}
		before := snapshot(t, home)
		_, _, err := run(nil, inPlace(filepath.Join(home, cmp.Or(tt.dir, "rocm")), tt.opts))
		t.Log(tt.why)
		wantError(t, err, tt.words)
		sameTree(t, snapshot(t, home), before)
	}
}

func TestInPlaceFollowsNoLinkAndFindsAWrappedTree(t *testing.T) {
	t.Parallel()
	for _, wrapper := range []string{"", "therock-dist-linux/", "core-10.2/"} {
		home := t.TempDir()
		plantROCm(t, filepath.Join(home, "rocm", wrapper))
		plant(t, home, "outside/library/gfx942/TensileLibrary_gfx942.dat=x")
		check(t, os.Symlink(filepath.Join(home, "outside"), filepath.Join(home, "rocm", wrapper, "lib/hipblaslt")))
		mustRun(t, nil, inPlace(filepath.Join(home, "rocm"), prune.Options{Profile: "runtime"}))
		left := snapshot(t, home)
		if left["outside/library/gfx942/TensileLibrary_gfx942.dat"] == "" ||
			left["rocm/"+wrapper+"include/rocblas/h.h"] != "" {
			t.Errorf("with %q, this is left: %v", wrapper, slices.Sorted(maps.Keys(left)))
		}
	}
}
