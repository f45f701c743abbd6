// Package doctor follows the chain from the GPU's driver to a program, on this
// machine and in this environment.
//
// Start at [Follow]. Packages gpu, check and loader find the facts; this package puts
// them in a row, and gives each its remedy.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A State is how a step of the chain stands.
type State string

// The states.
const (
	OK      State = "ok"
	Warning State = "warning"
	Broken  State = "broken"
	Unknown State = "unknown"
)

// A Finding is one thing that is known of a step.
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

// A Step is one part of the way from the driver to the program. It has at least one finding.
type Step struct {
	Name     string
	Findings []Finding
}

// A Chain is all that was found.
type Chain struct {
	Steps     []Step
	Targets   []string          // of the GPUs that a program would get, as it would see them
	ROCm      string            // the install that was looked at
	Libraries map[string]string // where each of the program's is found; "" if nowhere
}

// An exam is one call of Follow.
type exam struct {
	rules    *rules.Rules
	loader   *loader.Loader // of this machine
	program  *program
	installs []*rocmTree // at least one; the remedies speak of the first

	gpus    []gpu.Device // that a program would get, each with the target that it would see
	targets []string     // of gpus
}

// Follow looks at the machine, at the install in dir, and at a program. Both may be "".
func Follow(ctx context.Context, rs *rules.Rules, dir, programPath string) (Chain, error) {
	e := &exam{rules: rs, loader: loader.New(tree.OnDemand(), loader.ThisMachine())}
	if err := e.loadProgram(programPath); err != nil {
		return Chain{}, err
	}
	if err := e.openInstalls(ctx, dir); err != nil {
		return Chain{}, err
	}
	machine := gpu.Look(ctx)
	driver := driverFindings(machine)
	machine, access := accessFinding(machine)
	variables := e.variableFindings(machine)
	return Chain{Targets: e.targets, ROCm: e.installs[0].dir, Libraries: e.libraries(), Steps: []Step{
		{"driver", driver},
		{"access", []Finding{access}},
		{"variables", variables},
		{"install", e.installFindings()},
		{"libraries", e.libraryFindings()},
		{"gpu-code", e.codeFindings()},
	}}, context.Cause(ctx)
}

// orElse returns the findings without repeats, or if there are none, the one that says that all is well.
func orElse(findings []Finding, allIsWell Finding) (distinct []Finding) {
	for _, f := range findings {
		if !slices.Contains(distinct, f) {
			distinct = append(distinct, f)
		}
	}
	if len(distinct) == 0 {
		return []Finding{allIsWell}
	}
	return distinct
}

func list(items []string) string { return strings.Join(items, ", ") }

// forSomeGPUs adapts the finding that something is lacking for some of the targets. It
// is only a warning while a GPU is left that works.
func (e *exam) forSomeGPUs(f Finding, lacking []string) Finding {
	var numbers []string
	for _, d := range e.gpus {
		if !slices.Contains(lacking, d.Target) {
			numbers = append(numbers, strconv.Itoa(d.Number))
		}
	}
	if numbers != nil {
		f.State = Warning
		f.Remedy = fmt.Sprintf("keep programs to %s with HIP_VISIBLE_DEVICES=%s, or: %s", list(text.Without(e.targets, lacking)), strings.Join(numbers, ","), f.Remedy)
	}
	return f
}
