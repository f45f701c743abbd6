package gpu

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
)

// StandIns returns the other targets whose code a GPU is known to run, the closest first. With
// HSA_OVERRIDE_GFX_VERSION the GPU can pass for one of them.
func StandIns(target string) []string {
	rdna3 := []string{"gfx1100", "gfx1101", "gfx1102", "gfx1103"}
	var targets []string
	switch series := target[:len(target)-1]; {
	case slices.Contains([]string{"gfx902", "gfx904", "gfx909", "gfx90c"}, target):
		targets = []string{"gfx900"}
	case series == "gfx101":
		targets = []string{"gfx1010"}
	case series == "gfx103":
		targets = []string{"gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"}
	case series == "gfx110":
		targets = rdna3
	case series == "gfx115":
		targets = append([]string{"gfx1150", "gfx1151", "gfx1152", "gfx1153"}, rdna3...)
	case series == "gfx120":
		targets = []string{"gfx1200", "gfx1201"}
	}
	return text.Without(targets, []string{target})
}

// OverrideTo returns the setting that makes a GPU pass for one of its [StandIns]. If the machine has a
// GPU of another kind too, the setting applies to this GPU alone.
func (m Machine) OverrideTo(d Device, target string) Setting {
	digits := strings.TrimPrefix(target, "gfx")
	major, minor := digits[:len(digits)-2], digits[len(digits)-2]
	step, _ := strconv.ParseUint(digits[len(digits)-1:], 16, 4) // every target ends in a hex digit
	s := Setting{overrideVariable, fmt.Sprintf("%s.%c.%d", major, minor, step)}
	if m.Driver == KFD && len(Targets(m.Devices)) > 1 {
		s.Name = d.overrideVariables()[0]
	}
	return s
}
