// Package doctor follows the chain from the GPU's driver to a program, on this
// machine and in this environment.
//
// Packages gpu, check and loader find the facts. This one puts them in a row, and
// words them.
package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A State is how a link of the chain stands.
type State string

// The states.
const (
	OK      State = "ok"
	Warning State = "warning"
	Broken  State = "broken"
	Unknown State = "unknown"
)

// A Finding is one thing that is known of a link.
type Finding struct {
	State        State
	Text, Remedy string
}

func found(state State, format string, args ...any) Finding {
	return Finding{State: state, Text: fmt.Sprintf(format, args...)}
}

func (f Finding) remedy(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// A Link is one step from the driver to the program. It has at least one finding.
type Link struct {
	Name     string
	Findings []Finding
}

// A Chain is all that was found.
type Chain struct {
	Links     []Link
	Targets   []string          // of the GPUs that a program would get, as it would see them
	ROCm      string            // the install that was looked at
	Libraries map[string]string // where each of the program's is found; "" if nowhere
}

// Follow looks at the machine, at the install in dir, and at a program. Both may be "".
func Follow(ctx context.Context, rs *rules.Rules, dir, programPath string) (Chain, error) {
	host := newHost()
	app, err := loadProgram(host, rs, programPath)
	if err != nil {
		return Chain{}, err
	}
	rocm, err := openInstall(ctx, host, rs, dir, app)
	if err != nil {
		return Chain{}, err
	}
	machine := gpu.Look(ctx)
	driver := driverFinding(machine)
	machine, access := accessFinding(machine)
	targets, variables := variableFindings(machine, rocm)
	chain := Chain{Targets: targets, ROCm: rocm.dir, Libraries: app.libraries(), Links: []Link{
		{"driver", []Finding{driver}},
		{"access", []Finding{access}},
		{"variables", variables},
		{"install", rocm.findings(targets)},
		{"libraries", app.libraryFindings(rocm)},
		{"gpu-code", app.codeFindings(targets)},
	}}
	return chain, context.Cause(ctx)
}

// orElse returns the findings, or if there are none, the one that says that all is well.
func orElse(findings []Finding, allIsWell Finding) []Finding {
	if len(findings) == 0 {
		return []Finding{allIsWell}
	}
	return findings
}

func list(items []string) string { return strings.Join(items, ", ") }

// forSomeGPUs returns the finding that something is lacking for some of the targets. It
// is only a warning while a GPU is left that works.
func forSomeGPUs(f Finding, lacking, targets []string) Finding {
	if len(lacking) < len(targets) {
		f.State = Warning
		f.Remedy = "keep programs to " + list(text.Without(targets, lacking)) + " with HIP_VISIBLE_DEVICES, or " + f.Remedy
	}
	return f
}
