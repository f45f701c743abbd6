package prune_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

func TestADirectoryGivesWhatItsTarballDoes(t *testing.T) {
	t.Parallel()
	input := withKernel(entries("lib/rocblas/library/k_gfx942.co=other lib/hard=>lib/rocblas/library/k_gfx942.co a=1 b=>a s->a empty= d/")...)
	sdk, direct := filepath.Join(t.TempDir(), "sdk"), t.TempDir()
	mustRun(t, input, prune.Options{Targets: []string{"all"}, Directory: sdk})
	mustRun(t, nil, prune.Options{Source: save(t, input), Directory: direct})
	for range 2 { // the second time, the source holds the first result
		mustRun(t, nil, prune.Options{Source: sdk, Directory: filepath.Join(sdk, "cut")})
		sameTree(t, snapshot(t, filepath.Join(sdk, "cut")), snapshot(t, direct))
	}
	out, _ := mustRun(t, nil, prune.Options{Source: sdk, Drop: []string{"cut"}})
	if got := listing(t, out); runtime.GOOS != "windows" && (!strings.Contains(got, "./b=>./a ") || strings.Contains(got, "./.rocm-prune")) {
		t.Errorf("got %s", got)
	}
}

func TestAKeptLibraryMayNotNeedADroppedOne(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	oracle.Need(t, "gcc")
	oracle.Run(t, nil, "sh", "-ec", "cd "+dir+`; mkdir lib bin; so() { gcc -shared -xc /dev/null -Llib -Wl,--no-as-needed "$@"; }
		so -o lib/librocfft.so; so -o lib/libamdhip64.so; so -o lib/libnextmonth.so -lrocfft
		so -o lib/libamd_smi.so -lnextmonth; so -o bin/tool -lamdhip64`)
	opts := prune.Options{Source: dir, Targets: []string{"none"}, Only: []string{"smi"}, Directory: filepath.Join(t.TempDir(), "rocm")}
	_, _, err := run(nil, opts)
	if wantError(t, err, "lib/libnextmonth.so needs librocfft.so, which is dropped with the component fft; use --only smi,fft"); !errors.Is(err, prune.ErrUnfit) {
		t.Errorf("%v is not unfit", err)
	}
	sameTree(t, snapshot(t, filepath.Dir(opts.Directory)), nil)
	opts.Drop = []string{"lib/libamd_smi.so"}
	if _, report := mustRun(t, nil, opts); !hasWarning(report, "bin/tool needs libamdhip64.so") {
		t.Errorf("the warnings are %q", report.Warnings)
	}
}

func TestRemoveTakesOnlyWhatIsOurs(t *testing.T) {
	t.Parallel()
	outer, model := t.TempDir(), t.TempDir()
	dir := filepath.Join(outer, "rocm")
	mustRun(t, withKernel(entries("same=1 edited=1 gone=1 link->same d/a=1 e/b=1 swapped=1")...), prune.Options{Directory: dir})
	const users = "elsewhere/a=1 elsewhere/swapped=1 rocm/d->../elsewhere rocm/edited=2 rocm/e/mine=u rocm/swapped->../elsewhere/swapped"
	plant(t, outer, users)
	check(t, os.Remove(filepath.Join(dir, "gone")))
	removal, err := prune.Remove(context.Background(), dir, nil)
	check(t, err)
	plant(t, model, users)
	sameTree(t, snapshot(t, outer), snapshot(t, model))
	if got := fmt.Sprint(removal.Changed, removal.Foreign); got != "[d edited swapped] [e/mine]" {
		t.Errorf("it names %s", got)
	}
}

func TestRemoveTakesNoFolderBehindALink(t *testing.T) {
	t.Parallel()
	outer := t.TempDir()
	mustRun(t, withKernel(entries("d/sub/a=1")...), prune.Options{Directory: filepath.Join(outer, "rocm")})
	plant(t, outer, "rocm/d->../elsewhere")
	mine := filepath.Join(outer, "elsewhere/sub")
	check(t, os.MkdirAll(mine, 0o755))
	_, err := prune.Remove(t.Context(), filepath.Join(outer, "rocm"), nil)
	check(t, err)
	_, err = os.Stat(mine)
	check(t, err)
}

func TestRemoveCanFinishAfterAKill(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "rocm")
	plant(t, dir, ".rocm-prune/work/lock=")
	_, err := prune.Remove(context.Background(), dir, nil)
	check(t, err)
	sameTree(t, snapshot(t, filepath.Dir(dir)), nil)
}

// The first receipts do not have the call, and list every member of a family.
func TestAnInstallOfTheFirstReleaseLivesOn(t *testing.T) {
	t.Parallel()
	mirror, asked := mirrorOf(t, map[string]string{"multiarch": "gfx1100 gfx1151", "gfx110X-all": "gfx1100"})
	dir := t.TempDir()
	mustRun(t, nil, prune.Options{Source: "stable", Mirror: mirror, Platform: "linux", Targets: []string{"gfx110X"}, Kpack: prune.KpackBLAS, Directory: dir})
	path := filepath.Join(dir, ".rocm-prune/receipt.json")
	var receipt map[string]any
	check(t, json.Unmarshal(load(t, path), &receipt))
	delete(receipt, "request")
	old, err := json.Marshal(receipt)
	check(t, err)

	for added, tarball := range map[string]string{"": "gfx110X-all", "gfx1151": "multiarch"} {
		check(t, os.WriteFile(path, old, 0o644))
		opts := prune.UpgradeOptions{Options: prune.Options{Directory: dir}, AddTargets: strings.Fields(added)}
		if added != "" {
			opts.Platform = "linux"
		}
		opts.Merge = true // the other round may have left files that this receipt lacks
		report, err := prune.Upgrade(context.Background(), opts)
		if got := asked(); err != nil || got != tarball || report.Kpack != prune.KpackBLAS {
			t.Errorf("adding %q: %v, from the tarball %s, with %+v", added, err, got, report)
		}
	}
}

func TestOnlyFetchesLittleMoreThanItKeeps(t *testing.T) {
	t.Parallel()
	files := []sample.Entry{sample.Kernel("gfx1151")}
	for i := range 12 {
		name := fmt.Sprintf("lib/%s.so.%d", []string{"librocblas", "libMIOpen"}[i%2], i)
		files = append(files, sample.Entry{Name: name, Data: sample.Noise(uint64(i), 200_000+i%2*1_000_000)})
	}
	input := sample.FastGzip(sample.Tar(files...))
	_, report := mustRun(t, nil, prune.Options{Source: save(t, input), Index: indexOf(t, input), Only: []string{"blas"}})
	if !report.Indexed || report.InputBytes > 2*report.Kept.Bytes {
		t.Errorf("read %d bytes to keep %d", report.InputBytes, report.Kept.Bytes)
	}
}
