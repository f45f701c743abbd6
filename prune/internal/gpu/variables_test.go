package gpu

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// threeGPUs has node 10 last, and a UUID for the second.
func threeGPUs(t testing.TB) Machine {
	sysfs := t.TempDir()
	for node, properties := range map[string]string{"1": "100300", "2": "110000\nunique_id 171", "10": "120001"} {
		write(t, filepath.Join(sysfs, "class/kfd/kfd/topology/nodes", node, "properties"), "gfx_target_version "+properties)
	}
	t.Setenv("ROCM_PRUNE_SYSFS", sysfs)
	for _, name := range []string{"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", overrideVariable} {
		t.Setenv(name, "") // which restores it afterwards
		if err := os.Unsetenv(name); err != nil {
			t.Fatal(err)
		}
	}
	return fromKFD()
}

func TestVisible(t *testing.T) {
	for _, tt := range []struct{ why, settings, want, lastSetting string }{
		{"nodes count by number", "HIP=2", "gfx1201", "HIP"},
		{"what names no GPU ends the list", "HIP=0,3,1", "gfx1030", "HIP"},
		{"a negative number", "CUDA=-1", "", "CUDA"},
		{"empty is not unset", "HIP=", "", "HIP"},
		{"HIP's variable wins over CUDA's", "HIP=1|CUDA=-1", "gfx1100", "HIP"},
		{"HIP takes off quotes", `HIP="0,1"`, "gfx1030 gfx1100", "HIP"},
		{"HIP minds a blank", "HIP=0, 1", "gfx1030", "HIP"},
		{"the runtime does not", "ROCR=0, 1\r", "gfx1030 gfx1100", "ROCR"},
		{"HIP numbers what the runtime leaves", "ROCR=2,1|HIP=0", "gfx1201", "HIP"},
		{"the same number twice", "ROCR=1|HIP=1", "", "HIP"},
		{"the first to hide all is the cause", "ROCR=|HIP=0", "", "ROCR"},
		{"a UUID", "ROCR=gpu-00000000000000AB", "gfx1100", "ROCR"},
		{"another UUID", "HIP=GPU-1", "", "HIP"},
	} {
		t.Run(tt.why, func(t *testing.T) {
			m := threeGPUs(t)
			for setting := range strings.SplitSeq(tt.settings, "|") {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name+"_VISIBLE_DEVICES", value)
			}
			devices, last := m.Visible()
			got := strings.Join(Targets(devices), " ")
			if got != tt.want || last.Name != tt.lastSetting+"_VISIBLE_DEVICES" {
				t.Errorf("got %q by %v", got, last)
			}
		})
	}
}

func TestOverride(t *testing.T) {
	m := threeGPUs(t)
	t.Setenv(overrideVariable, "11.0.2")
	t.Setenv(overrideVariable+"_1", "11.5.1")
	t.Setenv(overrideVariable+"_2", "12.0.0\r")
	for i, want := range []string{"gfx1102", "gfx1151", ""} {
		_, got, isSet := m.Override(m.Devices[i])
		if got != want || !isSet {
			t.Errorf("GPU %d passes for %q, not %q", i, got, want)
		}
	}
}

func FuzzChoose(f *testing.F) {
	f.Add("1,GPU-00,0")
	devices := []Device{{Target: "gfx1030"}, {Target: "gfx1100", uuid: "GPU-00ab"}}
	f.Fuzz(func(t *testing.T, list string) {
		items := strings.Split(list, ",")
		chosen := choose(devices, items)
		if len(chosen) > len(items) {
			t.Errorf("%q gives %v", list, chosen)
		}
	})
}
