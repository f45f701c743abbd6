// Package gpu finds this machine's AMD GPUs without ROCm, and tells which of them a program run by
// this user would get.
//
// Start at [Look], which asks the driver. [Machine.Open] then applies the permissions of the
// device files, and [Machine.Visible] the environment variables. [Detect] returns just the targets
// to install for.
package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/rules"
)

const (
	overrideVariable = "HSA_OVERRIDE_GFX_VERSION"
	clinfoTimeout    = 20 * time.Second
)

// A Device is one GPU.
type Device struct {
	Target string
	Number int // the number by which HIP_VISIBLE_DEVICES selects the GPU; set by Visible

	// Only the Linux driver provides the next fields.
	NeedsNewerKernel bool   // the GPU is a gfx1151, and the Linux kernel lacks a fix without which ROCm crashes on it
	node             int    // the GPU's index among the KFD nodes that ROCm's runtime uses, CPU nodes included
	uuid             string // as in GPU-00a1b2c3d4e5f607; empty if it has none
	renderFile       string // as in renderD128; empty if unknown
}

// A Driver is the way by which programs reach a GPU.
type Driver int

// The drivers.
const (
	KFD Driver = iota // the part of Linux's amdgpu that is for computing
	WSL
	Windows
)

// A Machine holds the GPUs that the driver reports.
type Machine struct {
	Driver   Driver
	Devices  []Device // in the order in which ROCm numbers them
	Withheld int      // the number of GPUs that this container may not use
}

// Look returns the machine's GPUs. It reads sysfs on Linux, and runs clinfo on Windows and under
// WSL.
func Look(ctx context.Context) Machine {
	m := fromKFD()
	_, err := os.Stat("/dev/dxg")
	switch {
	case len(m.Devices) > 0:
	case runtime.GOOS == "windows":
		m.Driver, m.Devices = Windows, fromClinfo(ctx)
	case err == nil, os.Getenv("WSL_DISTRO_NAME") != "":
		m.Driver, m.Devices = WSL, fromClinfo(ctx)
	}
	return m
}

// Targets returns the targets of the devices, sorted and without duplicates.
func Targets(devices []Device) (targets []string) {
	for _, d := range devices {
		targets = append(targets, d.Target)
	}
	return rules.SortTargets(targets)
}

// Detect returns the targets of all GPUs, and any targets that HSA_OVERRIDE_GFX_VERSION names. It
// never guesses: without a GPU or an override, the result is empty.
func Detect(ctx context.Context, warn func(string)) []string {
	targets := Targets(Look(ctx).Devices)
	// The driver shows the real hardware. A user may run programs with or without the override, so
	// both targets are needed.
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		node, ok := strings.CutPrefix(name, overrideVariable)
		if !ok || strings.Trim(node, "_0123456789") != "" || strings.TrimSpace(value) == "" {
			continue
		}
		target := fromOverride(value)
		if target != "" {
			targets = append(targets, target)
		} else {
			warn(fmt.Sprintf("%s=%s is ignored: it does not have the form 11.0.0", name, value))
		}
	}
	return rules.SortTargets(targets)
}

// Require is like Detect, but returns an error if it finds no target.
func Require(ctx context.Context, warn func(string)) ([]string, error) {
	targets := Detect(ctx, warn)
	if len(targets) > 0 {
		return targets, nil
	}
	return nil, fault.Usage("no targets: this machine shows no AMD GPU").
		WithHint(`name them, as with -t gfx1151; "rocm-prune targets" finds one by product name`)
}

func fromKFD() (m Machine) {
	dir := filepath.Join(cmp.Or(os.Getenv("ROCM_PRUNE_SYSFS"), "/sys"), "class/kfd/kfd/topology/nodes")
	nodes, _ := os.ReadDir(dir) // none without the driver
	// ReadDir sorts the node numbers as text, which puts 10 before 2.
	slices.SortStableFunc(nodes, func(a, b fs.DirEntry) int { return len(a.Name()) - len(b.Name()) })
	for i, node := range nodes {
		properties, err := os.ReadFile(filepath.Join(dir, node.Name(), "properties"))
		if errors.Is(err, fs.ErrPermission) {
			m.Withheld++
		}
		version := int(property(properties, "gfx_target_version"))
		d := Device{Target: name(version/10000, version/100%100, version%100), node: i - m.Withheld}
		d.NeedsNewerKernel = d.Target == "gfx1151" && !strings.Contains(string(properties), "cwsr_size")
		id := property(properties, "unique_id")
		if id != 0 {
			d.uuid = fmt.Sprintf("GPU-%016x", id)
		}
		minor := property(properties, "drm_render_minor")
		if minor != 0 {
			d.renderFile = fmt.Sprint("renderD", minor)
		}
		if d.Target != "" {
			m.Devices = append(m.Devices, d)
		}
	}
	return m
}

// property returns the number on the line of that name, or zero.
func property(properties []byte, name string) uint64 {
	for line := range strings.Lines(string(properties)) {
		fields := strings.Fields(line)
		if len(fields) == 2 && fields[0] == name {
			number, _ := strconv.ParseUint(fields[1], 10, 64)
			return number
		}
	}
	return 0
}

func fromOverride(value string) string {
	var major, minor, step int
	var rest string
	n, _ := fmt.Sscanf(strings.Trim(value, " \t\r\n\"'"), "%d.%d.%d%s", &major, &minor, &step, &rest)
	if n != 3 {
		return ""
	}
	return name(major, minor, step)
}

// name returns the target for a gfx version, such as gfx90a for 9.0.10. It returns "" for a
// version that no GPU has, such as the zero of a CPU node.
func name(major, minor, step int) string {
	if major < 6 || major > 59 || minor < 0 || minor > 9 || step < 0 || step > 15 {
		return ""
	}
	return fmt.Sprintf("gfx%d%x%x", major, minor, step)
}

var clinfoName = regexp.MustCompile(`(?m)^\s*(?:Device )?Name:?\s+(gfx[0-9a-f]{3,4})\b`)

// fromClinfo lists the GPUs by running clinfo, which AMD's Windows driver installs.
func fromClinfo(ctx context.Context) (devices []Device) {
	ctx, cancel := context.WithTimeout(ctx, clinfoTimeout)
	defer cancel()
	for _, program := range []string{"clinfo.exe", "clinfo"} {
		command := exec.CommandContext(ctx, program)
		command.WaitDelay = time.Second
		output, _ := command.Output() // use the output even if clinfo fails later
		for _, groups := range clinfoName.FindAllSubmatch(output, -1) {
			devices = append(devices, Device{Target: string(groups[1])})
		}
		if len(devices) > 0 {
			break
		}
	}
	return devices
}
