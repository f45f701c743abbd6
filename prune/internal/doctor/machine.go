package doctor

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/rules"
)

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

// accessFinding also returns the machine with only the GPUs that a program would count.
func accessFinding(m gpu.Machine) (gpu.Machine, Finding) {
	if m.Driver == gpu.Windows {
		return m, found(Unknown, "Windows has no device files to try")
	}
	if m.Driver == gpu.KFD && len(m.Devices) == 0 {
		return m, found(Unknown, "there is no GPU to open")
	}
	open, err := m.Open()
	switch {
	case m.Driver == gpu.WSL && errors.Is(err, fs.ErrNotExist): // which the driver's finding has said
		return m, found(Unknown, "there is no GPU to open")
	case err != nil:
		return m, found(Broken, "%v", err).remedy("%s", fault.Hint(err))
	case len(open.Devices) < len(m.Devices):
		return open, found(OK, "you may open %d of the %d GPUs: %s", len(open.Devices), len(m.Devices), list(gpu.Targets(open.Devices)))
	}
	return open, found(OK, "you may open the GPU's device files")
}

// variableFindings also returns the targets by which the later links are judged. Where
// a variable is broken, those are the ones that its remedy gives.
func variableFindings(m gpu.Machine, rocm *rocmTree) (targets []string, findings []Finding) {
	findings = wslFindings(m)
	if len(m.Devices) == 0 {
		return nil, orElse(findings, found(Unknown, "no GPU is known that they could hide"))
	}
	devices, setting := m.Visible()
	if len(devices) == 0 {
		findings = append(findings, found(Broken, "%s hides every GPU; they are numbered from 0", quoted(setting)).remedy("%s", unset(m, setting)))
		devices = m.Devices
	} else if setting.Name != "" {
		findings = append(findings, found(OK, "%s leaves %s", quoted(setting), list(gpu.Targets(devices))))
	}
	for _, d := range devices {
		target, more := overrideFindings(m, d, rocm)
		targets = append(targets, target)
		for _, f := range more {
			if !slices.Contains(findings, f) {
				findings = append(findings, f)
			}
		}
	}
	return rules.SortTargets(targets), orElse(findings, found(OK, "none hides a GPU, or makes it pass for another"))
}

func overrideFindings(m gpu.Machine, d gpu.Device, rocm *rocmTree) (target string, _ []Finding) {
	setting, target, isSet := m.Override(d)
	switch {
	case !isSet || target == d.Target:
		return d.Target, nil
	case target == "":
		return d.Target, []Finding{found(Broken, "%s names no GPU; it must have the form 11.0.0", quoted(setting)).remedy("%s", unset(m, setting))}
	case !rocm.serves(target) && rocm.serves(d.Target):
		return d.Target, []Finding{found(Broken, "%s asks for %s, which the install lacks; it has your real %s", quoted(setting), target, d.Target).remedy("%s", unset(m, setting))}
	case !rocm.serves(target):
		return target, []Finding{found(Broken, "%s asks for %s, which the install lacks", quoted(setting), target).remedy("%s", rocm.addTargets([]string{target}))}
	case generation(target) != generation(d.Target):
		return target, []Finding{found(Warning, "%s makes %s pass for %s, whose code is for another generation", quoted(setting), d.Target, target).remedy("%s", unset(m, setting))}
	}
	return target, []Finding{found(OK, "%s makes %s pass for %s", quoted(setting), d.Target, target)}
}

// generation returns a target without its last two digits, which are the minor version and the step.
func generation(target string) string { return target[:len(target)-2] }

func wslFindings(m gpu.Machine) []Finding {
	const variable = "HSA_ENABLE_DXG_DETECTION"
	value := strings.TrimSpace(os.Getenv(variable))
	switch {
	case m.Driver != gpu.WSL || value == "1":
		return nil
	case value == "0":
		return []Finding{found(Broken, "%s=0 keeps ROCm from WSL's GPU", variable).remedy("export %s=1", variable)}
	}
	return []Finding{found(Warning, "%s is not 1, and some releases of ROCm need that under WSL", variable).remedy("export %s=1", variable)}
}

func quoted(s gpu.Setting) string { return s.Name + "=" + text.ShellWord(s.Value) }

func unset(m gpu.Machine, s gpu.Setting) string {
	if m.Driver == gpu.Windows {
		return "in PowerShell: Remove-Item Env:" + s.Name
	}
	return "unset " + s.Name
}
