package prune_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

func TestACopyOfAnInstallIsNoBetterThanThat(t *testing.T) {
	t.Parallel()
	sdk := t.TempDir()
	mustRun(t, withKernel(entries("lib/libz.so=1 lib/edited=1 lib/liblost.so=1 lib/rocblas/library/k_gfx942.co=1")...),
		prune.Options{Targets: []string{"all"}, Drop: []string{"lib/libz.so"}, Directory: sdk})
	plant(t, sdk, "lib/edited=2 lib/rocblas/library/k_gfx942.co=2")
	check(t, os.Remove(filepath.Join(sdk, "lib/liblost.so")))
	opts := prune.Options{Source: sdk, Directory: t.TempDir()}
	for _, damage := range []string{"lib/edited has changed", "lib/liblost.so is missing"} {
		_, _, err := run(nil, opts)
		if wantError(t, err, damage); !errors.Is(err, prune.ErrUnfit) {
			t.Errorf("%v is not unfit", err)
		}
		opts.Drop = append(opts.Drop, strings.Fields(damage)[0])
	}
	mustRun(t, nil, opts)
	if !bytes.Contains(load(t, filepath.Join(opts.Directory, ".rocm-prune/receipt.json")), []byte("lib/libz.so")) {
		t.Error("the copy does not know what --drop took before")
	}
}

func TestTheLinksOfOptROCmAreFollowed(t *testing.T) {
	t.Parallel()
	opt, model := t.TempDir(), t.TempDir()
	kernel := sample.Kernel("gfx1151").Name + "=gfx1151"
	plant(t, opt, "core/bin/tool=1 core/"+kernel+" lib->core/lib bin->core/bin extras/x=1")
	opts := prune.Options{Source: opt, Directory: t.TempDir()}
	if _, report := mustRun(t, nil, opts); !hasWarning(report, "also has extras, which is left out") {
		t.Errorf("the warnings are %q", report.Warnings)
	}
	plant(t, model, "bin/tool=1 "+kernel)
	sameTree(t, snapshot(t, opts.Directory), snapshot(t, model))
}

func TestAFilePastTheLimitIsRefusedInADirectoryToo(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	plant(t, dir, "lib/huge=")
	if runtime.GOOS == "windows" || os.Truncate(filepath.Join(dir, "lib/huge"), 65<<30) != nil {
		t.Skip("needs sparse files")
	}
	_, _, err := run(nil, prune.Options{Source: dir, Targets: []string{"none"}, DryRun: true})
	wantError(t, err, "64 GiB for an entry")
}
