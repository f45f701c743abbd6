package gpu

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}

func TestDetect(t *testing.T) {
	for _, tt := range []struct{ why, nodes, variable, value, want, warning string }{
		{"steps are hex", "0 90010 90402", "", "", "gfx90a gfx942", ""},
		{"every GPU, once", "0 110003 110000 110000", "", "", "gfx1100 gfx1103", ""},
		{"only a CPU", "0", "", "", "", ""},
		{"both the real and the pretended", "100301", "", " 10.3.0\r", "gfx1030 gfx1031", ""},
		{"one node's override", "110003", "_1", "11.0.2", "gfx1102 gfx1103", ""},
		{"an override that is none", "110003", "", "gfx1100", "gfx1103", "is ignored"},
	} {
		t.Run(tt.why, func(t *testing.T) {
			sysfs := t.TempDir()
			for i, version := range strings.Fields(tt.nodes) {
				write(t, filepath.Join(sysfs, "class/kfd/kfd/topology/nodes", fmt.Sprint(i), "properties"),
					"simd_count 8\ngfx_target_version "+version+"\nvendor_id 4098\n")
			}
			t.Setenv("PATH", "")
			t.Setenv("ROCM_PRUNE_SYSFS", sysfs)
			t.Setenv(overrideVariable, "")
			t.Setenv(overrideVariable+tt.variable, tt.value)
			warning := ""
			got := strings.Join(Detect(context.Background(), func(s string) { warning = s }), " ")
			if got != tt.want || !strings.Contains(warning, tt.warning) || tt.warning == "" && warning != "" {
				t.Errorf("got %q with the warning %q", got, warning)
			}
		})
	}
}

func TestWSLAsksClinfo(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for clinfo is a shell script")
	}
	dir := t.TempDir()
	write(t, filepath.Join(dir, "clinfo.exe"), "#!/bin/sh\nprintf '  Platform Name:\\tAMD\\r\\n  Board name:\\tgfx906\\r\\n  Name:\\t\\t gfx1151\\r\\n  Name:\\t gfx1010:xnack-\\r\\n'")
	for name, value := range map[string]string{"PATH": dir, "ROCM_PRUNE_SYSFS": dir, "WSL_DISTRO_NAME": "Debian", overrideVariable: ""} {
		t.Setenv(name, value)
	}
	got := strings.Join(Detect(context.Background(), nil), " ")
	if got != "gfx1010 gfx1151" {
		t.Errorf("got %q", got)
	}
}

func FuzzOverride(f *testing.F) {
	f.Add("9.0.10")
	wellFormed := regexp.MustCompile(`^(gfx\d{2,3}[0-9a-f])?$`)
	f.Fuzz(func(t *testing.T, value string) {
		got := fromOverride(value)
		if !wellFormed.MatchString(got) {
			t.Errorf("%q gives %q", value, got)
		}
	})
}
