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
	Unknown State = "unknown" // the step cannot be examined on this system
)

// A Finding is one result of examining a step, with a remedy if there is one.
type Finding struct {
	Name   string `json:"name"` // the step: driver, access, variables, install, libraries or gpu-code
	State  State  `json:"state"`
	Text   string `json:"text"`
	Remedy string `json:"remedy,omitempty"`

	onlyFor string // the targets that it concerns, with blanks between; empty means all
}

func found(state State, format string, args ...any) Finding {
	return Finding{State: state, Text: fmt.Sprintf(format, args...)}
}

func (f Finding) remedy(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// A Chain is the result of [Follow]: the findings of every step, and what they are based on.
type Chain struct {
	Findings  []Finding         // from the driver to the program; each step has at least one
	Targets   []string          // the targets of the GPUs that a program would get, after any override
	ROCm      string            // the install that was looked at
	Libraries map[string]string // the path of each library of the program, by name; "" if it is not found
}

// An exam is the state of one call of Follow.
type exam struct {
	rules       *rules.Rules
	loader      *loader.Loader // finds libraries on this machine
	program     *program
	gpuBinaries []gpuBinary
	installs    []*rocmTree // never empty; remedies refer to the first install

	machine gpu.Machine  // with the GPUs that this user may open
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
	e.gpuBinaries = e.readGPUCode()
	if err := e.openInstalls(ctx, dir); err != nil {
		return Chain{}, err
	}
	machine := gpu.Look(ctx)
	driver := driverFindings(machine)
	machine, access := accessFinding(machine)
	e.machine = machine
	findings := slices.Concat(
		step("driver", driver),
		step("access", []Finding{access}),
		step("variables", e.variableFindings(machine)), // this decides which GPUs the later steps judge
		step("install", e.installFindings()),
		step("libraries", e.libraryFindings()),
		step("gpu-code", e.codeFindings()),
	)
	e.spareWorkingGPUs(findings)
	chain := Chain{Findings: findings, Targets: e.targets, ROCm: e.installs[0].dir, Libraries: e.libraries()}
	return chain, context.Cause(ctx)
}

func step(name string, findings []Finding) []Finding {
	for i := range findings {
		findings[i].Name = name
	}
	return findings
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

// forTargets limits a finding to the GPUs of some targets.
func (f Finding) forTargets(targets []string) Finding {
	f.onlyFor = strings.Join(targets, " ")
	return f
}

// spareWorkingGPUs looks for the GPUs that no broken finding is limited to. If there are some, each
// such finding becomes a warning, whose remedy says how to select those GPUs.
func (e *exam) spareWorkingGPUs(findings []Finding) {
	var failing []string
	for _, f := range findings {
		if f.State == Broken {
			failing = append(failing, strings.Fields(f.onlyFor)...)
		}
	}
	working := slices.DeleteFunc(slices.Clone(e.gpus), func(d gpu.Device) bool {
		return slices.Contains(failing, d.Target)
	})
	var numbers []string
	for _, d := range working {
		numbers = append(numbers, strconv.Itoa(d.Number))
	}
	for i, f := range findings {
		if f.State == Broken && f.onlyFor != "" && len(working) > 0 {
			findings[i].State = Warning
			findings[i].Remedy = fmt.Sprintf("keep programs to %s with HIP_VISIBLE_DEVICES=%s, or: %s",
				list(gpu.Targets(working)), strings.Join(numbers, ","), f.Remedy)
		}
	}
}
