package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const targetPlaceholder = "{target}"

// Wheels names the Python packages into which AMD splits a release.
type Wheels struct {
	Core      string `toml:"core,omitempty" json:"core,omitempty"`
	Libraries string `toml:"libraries,omitempty" json:"libraries,omitempty"`
	Device    string `toml:"device,omitempty" json:"device,omitempty"` // has {target} in it
	Profiler  string `toml:"profiler,omitempty" json:"profiler,omitempty"`
	Devel     string `toml:"devel,omitempty" json:"devel,omitempty"`

	Lack []string `toml:"lack,omitempty" json:"lack,omitempty"` // components that no wheel has
}

// DeviceOf returns the package that has the files of a target.
func (w Wheels) DeviceOf(target string) string {
	return strings.Replace(w.Device, targetPlaceholder, target, 1)
}

// TargetOf returns the target whose files a package has, or "" if it is no device package.
func (w Wheels) TargetOf(name string) string {
	prefix, suffix, _ := strings.Cut(w.Device, targetPlaceholder)
	target := strings.TrimSuffix(strings.TrimPrefix(name, prefix), suffix)
	if _, isTarget := baseTarget(target); !isTarget || w.DeviceOf(target) != name {
		return ""
	}
	return target
}

// PackageName returns the form in which an index writes the name of a Python
// package. A wheel's file name has underscores in place of the hyphens.
func PackageName(name string) string {
	return strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))
}

func (w Wheels) with(more Wheels) Wheels {
	pick := func(old, added string) string { return PackageName(cmp.Or(added, old)) }
	return Wheels{
		Core: pick(w.Core, more.Core), Libraries: pick(w.Libraries, more.Libraries),
		Device:   pick(w.Device, more.Device),
		Profiler: pick(w.Profiler, more.Profiler), Devel: pick(w.Devel, more.Devel),
		Lack: slices.Concat(w.Lack, folded(more.Lack)),
	}
}

func (r *Rules) validateWheels() error {
	if strings.Count(r.Wheels.Device, targetPlaceholder) != 1 {
		return fmt.Errorf("device under [wheels] must have %s in it once", targetPlaceholder)
	}
	for _, name := range r.Wheels.Lack {
		if _, ok := r.Components[name]; !ok {
			return fmt.Errorf("lack under [wheels] names %q, which is not under [components]", name)
		}
	}
	return nil
}
