package gpu

import "testing"

func TestAnOverrideNamesTheTargetThatItIsFor(t *testing.T) {
	for _, target := range []string{"gfx90c", "gfx1012", "gfx1031", "gfx1103", "gfx1151", "gfx1200"} {
		d := Device{Target: target}
		standIns := StandIns(target)
		if len(standIns) == 0 {
			t.Errorf("%s has no stand-in", target)
		}
		for _, standIn := range standIns {
			if s := (Machine{Devices: []Device{d}}).OverrideTo(d, standIn); fromOverride(s.Value) != standIn ||
				standIn == target {
				t.Errorf("%s passes for %s with %v", target, standIn, s)
			}
		}
	}
	for _, target := range []string{"gfx906", "gfx90a", "gfx942", "gfx1010", "gfx1250"} {
		if standIns := StandIns(target); len(standIns) > 0 {
			t.Errorf("%s cannot run the code of %v", target, standIns)
		}
	}
}
