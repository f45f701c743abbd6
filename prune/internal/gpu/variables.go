package gpu

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// A Setting is a variable that is set.
type Setting struct{ Name, Value string }

func lookup(name string) (Setting, bool) {
	value, isSet := os.LookupEnv(name)
	return Setting{name, value}, isSet
}

// Visible returns the GPUs that the variables leave to a HIP program, and the
// setting that had the last word. That is zero if none is set.
//
// ROCm's runtime chooses first, and HIP then numbers and chooses among the rest. A
// variable that is set but empty chooses none.
func (m Machine) Visible() (devices []Device, last Setting) {
	devices = m.Devices
	if s, ok := lookup("ROCR_VISIBLE_DEVICES"); ok && m.Driver != Windows {
		// The runtime minds neither blanks nor letter case.
		items := strings.Split(strings.ToLower(s.Value), ",")
		for i, item := range items {
			items[i] = strings.Replace(strings.TrimSpace(item), "gpu-", "GPU-", 1)
		}
		devices, last = choose(devices, items), s
		if len(devices) == 0 {
			return nil, last
		}
	}
	for _, name := range []string{"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"} {
		if s, ok := lookup(name); ok {
			return choose(devices, strings.Split(strings.Trim(s.Value, `"`), ",")), s
		}
	}
	return devices, last
}

// choose returns the GPUs that items name by number or UUID. An item that names none ends the list.
func choose(devices []Device, items []string) (chosen []Device) {
	for _, item := range items {
		i, err := strconv.Atoi(item)
		if strings.HasPrefix(item, "GPU-") {
			i, err = slices.IndexFunc(devices, func(d Device) bool { return strings.HasPrefix(d.uuid, item) }), nil
		}
		if err != nil || i < 0 || i >= len(devices) {
			break
		}
		chosen = append(chosen, devices[i])
	}
	return chosen
}

// Override returns the setting that makes a GPU pass for another, and that one's
// target. The target is empty for a value at which ROCm's runtime gives up.
func (m Machine) Override(d Device) (s Setting, target string, isSet bool) {
	for _, name := range []string{overrideVariable + "_" + d.node, overrideVariable} {
		s, _ = lookup(name)
		if s.Value == "" || m.Driver == Windows {
			continue
		}
		// The runtime takes nothing after the numbers, not even a blank.
		if strings.Trim(strings.TrimLeft(s.Value, " \t"), ".0123456789") != "" {
			return s, "", true
		}
		return s, fromOverride(s.Value), true
	}
	return Setting{}, "", false
}
