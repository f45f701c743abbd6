package gpu

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Setting is an environment variable and its value.
type Setting struct{ Name, Value string }

// Lookup returns a variable of this process, and whether it is set.
func Lookup(name string) (Setting, bool) {
	value, isSet := os.LookupEnv(name)
	return Setting{name, value}, isSet
}

// Visible returns the GPUs that a HIP program would see, given ROCR_VISIBLE_DEVICES,
// HIP_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES. last is the last variable that was applied, or
// zero if none is set.
//
// ROCm's runtime chooses first, and HIP then numbers and chooses among the rest. A
// variable that is set but empty chooses none.
func (m Machine) Visible() (devices []Device, last Setting) {
	devices = m.Devices
	if s, ok := Lookup("ROCR_VISIBLE_DEVICES"); ok && m.Driver != Windows {
		// The runtime ignores blanks and letter case.
		items := strings.Split(strings.ToLower(s.Value), ",")
		for i, item := range items {
			items[i] = strings.Replace(strings.TrimSpace(item), "gpu-", "GPU-", 1)
		}
		devices, last = choose(devices, items), s
		if len(devices) == 0 {
			return nil, last
		}
	}
	devices = Numbered(devices)
	for _, name := range []string{"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"} {
		if s, ok := Lookup(name); ok {
			return choose(devices, strings.Split(strings.Trim(s.Value, `"`), ",")), s
		}
	}
	return devices, last
}

// Numbered returns a copy of the GPUs that ROCm's runtime offers, with HIP's number for each.
func Numbered(devices []Device) []Device {
	devices = slices.Clone(devices)
	for i := range devices {
		devices[i].Number = i
	}
	return devices
}

// choose returns the GPUs that items name by number or UUID. It stops at the first item that names
// no GPU.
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

// Override returns the HSA_OVERRIDE_GFX_VERSION setting that applies to a GPU, and the target that
// the setting names. The target is empty if ROCm's runtime would reject the value.
func (m Machine) Override(d Device) (s Setting, target string, isSet bool) {
	for _, name := range d.overrideVariables() {
		s, _ = Lookup(name)
		if s.Value == "" || m.Driver == Windows {
			continue
		}
		// The runtime rejects any text after the numbers, even a blank.
		if strings.Trim(strings.TrimLeft(s.Value, " \t"), ".0123456789") != "" {
			return s, "", true
		}
		return s, fromOverride(s.Value), true
	}
	return Setting{}, "", false
}

func (d Device) overrideVariables() []string {
	return []string{overrideVariable + "_" + strconv.Itoa(d.node), overrideVariable}
}

// EmptyOverride returns the override for a GPU if it is set but empty. Older runtimes then find no GPU at all.
func (m Machine) EmptyOverride(d Device) (s Setting, isEmpty bool) {
	for _, name := range d.overrideVariables() {
		if s, isSet := Lookup(name); isSet {
			return s, s.Value == "" && m.Driver != Windows
		}
	}
	return Setting{}, false
}

// PacksDisabled returns the setting that keeps the runtime from loading any .kpack file.
func PacksDisabled() (s Setting, isDisabled bool) {
	s, _ = Lookup("ROCM_KPACK_DISABLE")
	return s, s.Value != "" && s.Value[0] != '0'
}

// PackFiles returns a variable that lists packs, such as ROCM_KPACK_PATH, and the entries that the
// runtime can open. It takes each entry for a file: it searches no directory, and expands no @GFXARCH@.
func PackFiles(variable string) (s Setting, files []string) {
	s, _ = Lookup(variable)
	return s, slices.DeleteFunc(filepath.SplitList(s.Value), func(entry string) bool {
		info, err := os.Stat(entry)
		return err != nil || !info.Mode().IsRegular() || info.Size() == 0
	})
}
