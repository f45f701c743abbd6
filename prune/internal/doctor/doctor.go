// Package doctor finds out why a program does not use the GPU, on this machine and in this
// environment. It examines six steps in order: the driver, access to the device files, environment
// variables, the ROCm install, the program's libraries, and its GPU code.
//
// Start at [Follow]. Packages gpu, check and loader gather the facts; this package turns them into
// findings, and adds a remedy to each problem.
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

// A State is the outcome of examining a step.
type State string

// The states.
const (
	OK      State = "ok"
	Warning State = "warning"
	Broken  State = "broken"
	Unknown State = "unknown"
)

// A Finding is one result of examining a step, with a remedy if there is one.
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

// A Chain is the result of [Follow]: the findings of every step, and what they are based on.
type Chain struct {
	Steps     []Step
	Targets   []string          // the targets of the GPUs that a program would get, after any override
	ROCm      string            // the install that was looked at
	Libraries map[string]string // the path of each library of the program, by name; "" if it is not found
}

// An exam is the state of one call of Follow.
type exam struct {
	rules    *rules.Rules
	loader   *loader.Loader // finds libraries on this machine
	program  *program
	installs []*rocmTree // never empty; remedies refer to the first install

	gpus    []gpu.Device // the GPUs that a program would get, each with its target after any override
	targets []string     // the distinct targets of gpus
}

// Follow examines the machine, the install in dir, and the program at programPath. dir and
// programPath may each be "".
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

// orElse returns the findings without duplicates. If there are no findings, it returns allIsWell
// alone.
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

// forSomeGPUs adjusts a finding that affects only the targets in lacking. If another GPU still
// works, the finding becomes a warning, and its remedy says how to select the working GPUs.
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
