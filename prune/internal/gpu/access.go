package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// ContainerRemedy is the remedy for a container that was started without the GPU's device files.
const ContainerRemedy = "start the container with: --device /dev/kfd --device /dev/dri"

// Open opens the device files as ROCm would, and closes them again. It returns m with only the
// GPUs that ROCm would find. If ROCm would find no GPU, the error says why and has a remedy.
func (m Machine) Open() (Machine, error) {
	if m.Driver == WSL {
		return m, tryDevice("/dev/dxg")
	}
	if err := tryDevice("/dev/kfd"); err != nil {
		return m, err
	}
	var open []Device
	var firstSkipped error
	for i, d := range m.Devices {
		err := tryRenderFile(d)
		switch {
		case err == nil:
			d.node -= i - len(open)
			open = append(open, d)
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.EPERM): // the runtime skips this GPU
			firstSkipped = cmp.Or(firstSkipped, err)
		case len(m.Devices) > 1:
			return m, fault.Failed("%w, and so ROCm finds none of the GPUs", err).WithHint("%s", fault.Hint(err))
		default:
			return m, err
		}
	}
	if len(open) == 0 {
		return m, firstSkipped
	}
	m.Devices = open
	return m, nil
}

// tryRenderFile opens the GPU's render node in /dev/dri. If the driver does not name that node, it
// succeeds if any render node opens.
func tryRenderFile(d Device) (err error) {
	if d.renderFile != "" {
		return tryDevice("/dev/dri/" + d.renderFile)
	}
	const pattern = "/dev/dri/renderD*"
	files, _ := filepath.Glob(pattern) // the pattern is valid
	if len(files) == 0 {
		return absent(pattern)
	}
	for _, file := range files {
		err = tryDevice(file)
		if err == nil {
			break
		}
	}
	return err
}

func absent(file string) error {
	return fault.New(fs.ErrNotExist, "there is no %s", file).
		WithHint("%s; outside a container, restart the machine", ContainerRemedy)
}

func tryDevice(file string) error {
	f, err := os.OpenFile(file, os.O_RDWR, 0)
	switch {
	case err == nil:
		return f.Close()
	case errors.Is(err, fs.ErrNotExist):
		return absent(file)
	case errors.Is(err, syscall.EPERM): // a cgroup's device list gives EPERM; a file's mode gives EACCES
		return fault.New(fs.ErrPermission, "this container or service may not use %s", file).Matching(syscall.EPERM).WithHint(ContainerRemedy)
	case errors.Is(err, fs.ErrPermission):
		return denied(file)
	}
	return fault.Failed("%s cannot be opened: %w", file, fault.Bare(err)).WithHint("see what the driver says: sudo dmesg | grep -i -e amdgpu -e kfd")
}

// WarnIfShutOut warns if this machine has a GPU with one of the targets, and the user lacks
// permission to open its device files. Missing device files get no warning, since container images
// are built without them.
func WarnIfShutOut(targets []string, warn func(string)) {
	m := fromKFD()
	isServed := func(d Device) bool {
		_, passesFor, _ := m.Override(d)
		return slices.Contains(targets, d.Target) || slices.Contains(targets, passesFor)
	}
	if !slices.ContainsFunc(m.Devices, isServed) {
		return
	}
	if _, err := m.Open(); errors.Is(err, fs.ErrPermission) {
		warn(fmt.Sprintf("programs will not find the GPU, since %v; %s", err, fault.Hint(err)))
	}
}
