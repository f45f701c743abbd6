package prune_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

// mirrorOf serves stable 10.1.0, by the targets of each family. It returns the
// listing's URL, and which tarballs have been asked for.
func mirrorOf(t *testing.T, families map[string]string) (url string, asked func() string) {
	t.Helper()
	var last atomic.Value
	last.Store("")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for family, targets := range families {
			switch name := "therock-dist-linux-" + family + "-10.1.0.tar.gz"; r.URL.Path {
			case "/":
				fmt.Fprintln(w, name)
			case "/" + name:
				last.Store(family)
				_, _ = w.Write(sample.FastGzip(sample.Tar(sample.ROCm(strings.Fields(targets)...)...)))
			}
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, func() string { return last.Swap("").(string) }
}

func TestMachinesAsTheyAre(t *testing.T) {
	mirror, asked := mirrorOf(t, map[string]string{"multiarch": "gfx1036 gfx1100 gfx1310", "gfx110X-all": "gfx1100", "gfx103X-all": "gfx1036", "gfx131X-all": "gfx1310"})
	for _, tt := range []struct{ why, gpus, targets, tarball, warning, unfit string }{
		{why: "beside one that is not built", gpus: "90002 110000", tarball: "gfx110X-all", warning: "has no tarball for this machine's gfx902"},
		{why: "beside one that nobody knows", gpus: "130909 110000", tarball: "gfx110X-all", warning: "gfx1399"},
		{why: "beside one that this release lacks", gpus: "90012 110000", tarball: "gfx110X-all",
			warning: "gfx90c; keep programs to gfx1100 with HIP_VISIBLE_DEVICES"},
		{why: "beside a large one that this release lacks", gpus: "120001 110000", tarball: "multiarch",
			warning: "gfx1201; keep programs to its other GPUs with HIP_VISIBLE_DEVICES"},
		{why: "beside a small one", gpus: "100306 110000", tarball: "multiarch", warning: "-t gfx1100 would take gfx110X-all"},
		{why: "newer than the rules", gpus: "130100", tarball: "gfx131X-all"},
		{why: "none that is built", gpus: "90002 100103", unfit: "gfx902, gfx1013"},
		{why: "a named one is required", gpus: "90012 110000", targets: "native,gfx90c", tarball: "multiarch", unfit: "no rocBLAS kernels for gfx90c"},
	} {
		t.Run(tt.why, func(t *testing.T) {
			sysfs := t.TempDir()
			for i, version := range strings.Fields(tt.gpus) {
				node := filepath.Join(sysfs, "class/kfd/kfd/topology/nodes", fmt.Sprint(i))
				check(t, errors.Join(os.MkdirAll(node, 0o755), os.WriteFile(filepath.Join(node, "properties"), []byte("gfx_target_version "+version), 0o644)))
			}
			t.Setenv("ROCM_PRUNE_SYSFS", sysfs)
			t.Setenv("HSA_OVERRIDE_GFX_VERSION", "")
			_, report, err := run(nil, prune.Options{Source: "stable", Mirror: mirror, Platform: "linux", Targets: []string{tt.targets}})
			if got := asked(); got != tt.tarball {
				t.Errorf("it took the tarball %q", got)
			}
			if tt.unfit != "" {
				wantError(t, err, tt.unfit)
			} else if err != nil || !hasWarning(report, tt.warning) {
				t.Errorf("got %v and %q", err, report.Warnings)
			}
		})
	}
}

func TestKeepSaysWhenItOverridesTheTargets(t *testing.T) {
	t.Parallel()
	for pattern, warning := range map[string]string{"lib/rocblas": "also keeps files of gfx942", "**/*gfx942*": ""} {
		if _, report := mustRun(t, withKernel(sample.Kernel("gfx942")), prune.Options{Keep: []string{pattern}}); !hasWarning(report, warning) {
			t.Errorf("%s: got %q", pattern, report.Warnings)
		}
	}
}

func TestEnvironment(t *testing.T) {
	t.Parallel()
	dir, warning := t.TempDir(), ""
	plant(t, dir, "bin/amdhip64_7.dll=")
	variables, err := prune.Environment(dir, func(s string) { warning = s })
	check(t, err)
	if !strings.Contains(warning, "System32") || !strings.Contains(fmt.Sprint(variables), filepath.Join(dir, "bin")) {
		t.Errorf("got %v with the warning %q", variables, warning)
	}
}
