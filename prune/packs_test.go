package prune_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

func TestATargetNeedsItsBLASPack(t *testing.T) {
	t.Parallel()
	const others = ".kpack/blas_lib_gfx1201.kpack"
	for _, tt := range []struct {
		why, packs string
		opts       prune.Options
		isUnfit    bool
		warning    string
	}{
		{why: "it has its own", packs: others + " .kpack/blas_lib_gfx1151.kpack"},
		{why: "a generic pack serves it", packs: others + " .kpack/blas_lib_gfx11-generic.kpack"},
		{why: "an asset's folder", packs: others + " rocblas/k/blas_lib_gfx1151.kpack"},
		{why: "the input is older than packs"},
		{why: "only another target has one", packs: others, isUnfit: true},
		{why: "a pack of tests is no help", packs: others + " .kpack/blas_test_gfx1151.kpack", isUnfit: true},
		{why: "nor is another kind", packs: others + " .kpack/fft_lib_gfx1151.kpack", isUnfit: true},
		{why: "one of two", packs: others, opts: prune.Options{Targets: []string{"gfx1151,gfx1201"}}, isUnfit: true},
		{why: "all packs are kept", packs: others, opts: prune.Options{Kpack: prune.KpackKeep}, isUnfit: true},
		{why: "packs are dropped", packs: others, opts: prune.Options{Kpack: prune.KpackDrop}},
		{why: "BLAS is not wanted", packs: others, opts: prune.Options{Only: []string{"smi"}}},
		{why: "another target is wanted", packs: others, opts: prune.Options{Targets: []string{"gfx1201"}}},
		{why: "it is allowed", packs: others, opts: prune.Options{AllowMissing: true}, warning: "no BLAS pack"},
		{why: "none is named", packs: others, opts: prune.Options{Targets: []string{"all"}}, warning: "no BLAS pack"},
	} {
		_, report, err := run(withKernel(append(entries(tt.packs), sample.Kernel("gfx1201"))...), tt.opts)
		if tt.isUnfit != errors.Is(err, prune.ErrUnfit) || tt.isUnfit != (err != nil) {
			t.Errorf("%s: got %v", tt.why, err)
		} else if tt.isUnfit && !strings.Contains(err.Error(), "no BLAS pack for gfx1151") {
			t.Errorf("%s: the message is %v", tt.why, err)
		}
		if !hasWarning(report, tt.warning) {
			t.Errorf("%s: the warnings are %q", tt.why, report.Warnings)
		}
	}
}

func TestDroppingAllPacksSaysItsCostBeforeTheDownload(t *testing.T) {
	t.Parallel()
	for _, kpack := range []prune.Kpack{"", prune.KpackDrop} {
		var said string
		opts := prune.Options{Kpack: kpack, OnMessage: func(m prune.Message) { said += m.Detail }}
		if _, _, err := run([]byte("no tarball"), opts); err == nil {
			t.Fatal("the input was accepted")
		}
		if strings.Contains(said, "embeddings") != (kpack == prune.KpackDrop) {
			t.Errorf("--kpack %q says %q", kpack, said)
		}
	}
}
