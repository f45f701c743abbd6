// Package gpu finds this machine's AMD GPUs without ROCm, and tells which of them a
// program of this user's would get.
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
	Number int // by which HIP_VISIBLE_DEVICES names it; set by Visible

	// What only Linux's driver tells.
	NeedsNewerKernel bool   // it is a gfx1151, and the kernel lacks a fix without which that crashes
	node             int    // its number among the nodes that ROCm's runtime does not skip, CPUs too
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

// A Machine is what the driver shows.
type Machine struct {
	Driver   Driver
	Devices  []Device // in the order in which ROCm numbers them
	Withheld int      // GPUs that this container was not given
}

// Look asks the driver.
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

// Targets returns those of some GPUs, sorted and each once.
func Targets(devices []Device) (targets []string) {
	for _, d := range devices {
		targets = append(targets, d.Target)
	}
	return rules.SortTargets(targets)
}

// Detect returns the targets of all GPUs, and those that they are told to pass
// for. It never guesses: on a machine without a GPU there are none.
func Detect(ctx context.Context, warn func(string)) []string {
	targets := Targets(Look(ctx).Devices)
	// The driver shows the real hardware, and a user may run with either.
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

// Require is Detect for a caller that cannot go on without a target.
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
	// They come sorted as text, where 10 is before 2.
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

// name spells a version, or returns "" for one that no GPU has. A CPU's is zero.
func name(major, minor, step int) string {
	if major < 6 || major > 59 || minor < 0 || minor > 9 || step < 0 || step > 15 {
		return ""
	}
	return fmt.Sprintf("gfx%d%x%x", major, minor, step)
}

var clinfoName = regexp.MustCompile(`(?m)^\s*(?:Device )?Name:?\s+(gfx[0-9a-f]{3,4})\b`)

// fromClinfo asks the program that AMD's Windows driver installs.
func fromClinfo(ctx context.Context) (devices []Device) {
	ctx, cancel := context.WithTimeout(ctx, clinfoTimeout)
	defer cancel()
	for _, program := range []string{"clinfo.exe", "clinfo"} {
		command := exec.CommandContext(ctx, program)
		command.WaitDelay = time.Second
		output, _ := command.Output() // whatever it found before it failed still counts
		for _, groups := range clinfoName.FindAllSubmatch(output, -1) {
			devices = append(devices, Device{Target: string(groups[1])})
		}
		if len(devices) > 0 {
			break
		}
	}
	return devices
}
