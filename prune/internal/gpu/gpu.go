// Package gpu finds this machine's AMD GPUs without ROCm.
package gpu

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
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

// Detect returns the targets of all GPUs, and those that they are told to pass
// for. It never guesses: on a machine without a GPU there are none.
func Detect(ctx context.Context, warn func(string)) []string {
	sysfs := os.Getenv("ROCM_PRUNE_SYSFS")
	if sysfs == "" {
		sysfs = "/sys"
	}
	targets := fromKFD(sysfs)
	if len(targets) == 0 && hasWindowsDriver() {
		targets = fromClinfo(ctx)
	}
	// The driver shows the real hardware, and a user may run with either.
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		node, ok := strings.CutPrefix(name, overrideVariable)
		if !ok || strings.Trim(node, "_0123456789") != "" || strings.TrimSpace(value) == "" {
			continue
		}
		if target := fromOverride(value); target != "" {
			targets = append(targets, target)
		} else {
			warn(fmt.Sprintf("%s=%s is ignored: it does not have the form 11.0.0", name, value))
		}
	}
	return rules.SortTargets(targets)
}

// Require is Detect for a caller that cannot go on without a target.
func Require(ctx context.Context, warn func(string)) ([]string, error) {
	if targets := Detect(ctx, warn); len(targets) > 0 {
		return targets, nil
	}
	return nil, fault.Usage("no targets: this machine shows no AMD GPU").
		WithHint(`name them, as with -t gfx1151; "rocm-prune targets" finds one by product name`)
}

var kfdVersion = regexp.MustCompile(`(?m)^\s*gfx_target_version\s+(\d{1,7})\s*$`)

func fromKFD(sysfs string) (targets []string) {
	dir := filepath.Join(sysfs, "class/kfd/kfd/topology/nodes")
	nodes, _ := os.ReadDir(dir) // none without the driver
	for _, node := range nodes {
		// A container may not read the nodes of GPUs that it was not given.
		properties, _ := os.ReadFile(filepath.Join(dir, node.Name(), "properties"))
		if groups := kfdVersion.FindSubmatch(properties); groups != nil {
			version, _ := strconv.Atoi(string(groups[1]))
			if target := name(version/10000, version/100%100, version%100); target != "" {
				targets = append(targets, target)
			}
		}
	}
	return targets
}

func fromOverride(value string) string {
	var major, minor, step int
	var rest string
	if n, _ := fmt.Sscanf(strings.Trim(value, " \t\r\n\"'"), "%d.%d.%d%s", &major, &minor, &step, &rest); n != 3 {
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

func hasWindowsDriver() bool {
	_, err := os.Stat("/dev/dxg")
	return runtime.GOOS == "windows" || err == nil || os.Getenv("WSL_DISTRO_NAME") != ""
}

var clinfoName = regexp.MustCompile(`(?m)^\s*(?:Device )?Name:?\s+(gfx[0-9a-f]{3,4})\b`)

// fromClinfo asks the program that AMD's Windows driver installs.
func fromClinfo(ctx context.Context) (targets []string) {
	ctx, cancel := context.WithTimeout(ctx, clinfoTimeout)
	defer cancel()
	for _, program := range []string{"clinfo.exe", "clinfo"} {
		command := exec.CommandContext(ctx, program)
		command.WaitDelay = time.Second
		output, _ := command.Output() // whatever it found before it failed still counts
		for _, groups := range clinfoName.FindAllSubmatch(output, -1) {
			targets = append(targets, string(groups[1]))
		}
		if len(targets) > 0 {
			break
		}
	}
	return targets
}
