package doctor

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
)

func driverFindings(m gpu.Machine) []Finding {
	findings := []Finding{driverFinding(m)}
	if slices.ContainsFunc(m.Devices, func(d gpu.Device) bool { return d.NeedsNewerKernel }) {
		findings = append(findings, found(Warning, "the kernel lacks a fix of December 2025, without which ROCm crashes on gfx1151").
			remedy("install a newer kernel; a fixed one has cwsr_size in /sys/class/kfd/kfd/topology/nodes/*/properties"))
	}
	return findings
}

func driverFinding(m gpu.Machine) Finding {
	var targets []string
	for _, d := range m.Devices {
		targets = append(targets, d.Target)
	}
	_, noDXG := os.Stat("/dev/dxg")
	switch {
	case m.Driver == gpu.WSL && noDXG != nil:
		return found(Broken, "WSL has no /dev/dxg, by which it reaches the GPU").
			remedy(`install AMD's driver in Windows, and use WSL 2 after "wsl --update"; a container needs --device /dev/dxg`)
	case len(targets) > 0:
		return found(OK, "it shows %s: %s", text.Count(len(targets), "GPU"), list(targets))
	case m.Driver != gpu.KFD:
		return found(Unknown, "only clinfo can tell which GPU Windows has, and it is missing or names none").remedy("install AMD's driver in Windows, which brings clinfo")
	case m.Withheld > 0:
		return found(Broken, "it has %s, but shows none to this container", text.Count(m.Withheld, "GPU")).
			remedy(gpu.ContainerRemedy)
	}
	return found(Broken, "it shows no AMD GPU under /sys/class/kfd").
		remedy(`load it with "sudo modprobe amdgpu", and read "sudo dmesg | grep amdgpu"; a new GPU needs a new kernel and firmware`)
}

// accessFinding tries to open the GPUs' device files. It also returns m, reduced to the GPUs that
// a program would find.
func accessFinding(m gpu.Machine) (gpu.Machine, Finding) {
	if m.Driver == gpu.Windows {
		return m, found(Unknown, "Windows has no device files to try")
	}
	open, err := m.Open()
	switch {
	case m.Driver == gpu.KFD && len(m.Devices) == 0, m.Driver == gpu.WSL && errors.Is(err, fs.ErrNotExist): // the driver step has reported this already
		return m, found(Unknown, "there is no GPU to open")
	case err != nil:
		return m, found(Broken, "%v", err).remedy("%s", fault.Hint(err))
	case len(open.Devices) < len(m.Devices):
		return open, found(OK, "you may open %d of the %d GPUs: %s", len(open.Devices), len(m.Devices), list(gpu.Targets(open.Devices)))
	}
	return open, found(OK, "you may open the GPU's device files")
}
