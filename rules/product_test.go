package rules

import (
	"errors"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

func TestAProductsNameIsATarget(t *testing.T) {
	r := parse(t, nil)
	lists := map[string]string{
		"rx7900xtx": "gfx1100", "7900 XTX": "gfx1100", "RX 7900": "gfx1100",
		" amd  Radeon™ RX-7900-xt 20GB\r\n": "gfx1100",
		"RX 6800":                           "gfx1030", "RX 6800M": "gfx1031", "MI300": "gfx942",
		"AMD Instinct MI300X VF":  "gfx942",
		"strix halo":              "gfx1151",
		"AMD Radeon AI PRO R9700": "gfx1201", "AMD RYZEN AI MAX+ 395 w/ Radeon 8060S": "gfx1151",
		"AMD Ryzen 7 PRO 7840U with Radeon 780M Graphics": "gfx1103",

		"7900 XTX,9070 XT; gfx942": "gfx942 gfx1100 gfx1201", "gfx942 RX 7900 XTX gfx90a": "gfx90a gfx942 gfx1100",
		`["7900 XTX", "9070 XT"]`: "gfx1100 gfx1201", "7900 XTX\n9070 XT": "gfx1100 gfx1201",
		"RX 7900 XTX RX 6800": "gfx1030 gfx1100",
	}
	for _, p := range r.products() {
		lists["AMD Radeon(TM) "+p.name] = p.target
	}
	for list, want := range lists {
		if s, err := r.Select([]string{list}, SelectOptions{}); err != nil ||
			strings.Join(s.InstructionSets(), " ") != want {
			t.Errorf("%q: got %v, %v, want %s", list, s, err, want)
		}
	}
}

func TestAProductIsNeverGuessed(t *testing.T) {
	r := parse(t, nil)
	for list, want := range map[string]string{
		"6800":  "gfx1030 (RX 6800), gfx1031 (RX 6800M), gfx1032 (RX 6800S), gfx1035 (Ryzen 6800U)",
		"Strix": "gfx1150 (Strix Point), gfx1151 (Strix Halo)", "5600M": "gfx1010 (RX 5600M), gfx1011 (Pro 5600M)",
		"RX 7900 XTX RX 580": "unknown", "RX 7600 XTX": "unknown", "Radeon HD 7700": "unknown",
		"Ryzen 7 9700X":        "unknown",
		"Radeon Vega Graphics": "unknown", "Radeon": "unknown", "64": "unknown",
		"Sapphire RX 7900 XTX": "did you mean gfx1100?",
		"1100 1151":            "did you mean gfx1100?",
	} {
		s, err := r.Select([]string{list}, SelectOptions{AllowUnknown: true})
		if !errors.Is(err, fault.ErrUsage) || !strings.Contains(err.Error()+fault.Hint(err), want) {
			t.Errorf("%q: got %v, %v, with the hint %q", list, s, err, fault.Hint(err))
		}
	}
}
