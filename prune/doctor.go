package prune

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/doctor"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/rules"
)

// DoctorOptions says what [Doctor] looks at beside the machine.
type DoctorOptions struct {
	Program   string // a program or a library, by its path or its name on PATH; may be empty
	ROCm      string // an install or a bundle; empty means the one that Program loads, or else ROCM_PATH
	RulesFile string // adds to the built-in rules; empty means none
}

// A Diagnosis is what [Doctor] found. Its JSON form is what doctor --json prints.
type Diagnosis struct {
	FormatVersion int `json:"format_version"`

	Links     []ChainLink       `json:"links"`          // the findings, from the driver to the program; each step appears at least once
	Targets   []string          `json:"targets"`        // the GPU targets that the install and the program were checked against
	ROCm      string            `json:"rocm,omitempty"` // the install that was looked at
	Libraries map[string]string `json:"libraries"`      // the path of each library of the program, by name; "" if it is not found
}

// A LinkState is the outcome of examining a step.
type LinkState = doctor.State

// The states.
const (
	LinkOK      = doctor.OK
	LinkWarning = doctor.Warning
	LinkBroken  = doctor.Broken
	LinkUnknown = doctor.Unknown // the step cannot be examined on this system
)

// A ChainLink is one finding about one step, such as the driver or the install. It has the step's
// Name, a State, a Text and perhaps a Remedy. A step may have several findings.
type ChainLink = doctor.Finding

// Doctor says why a program would not use the GPU, on this machine, for this user and
// with the variables of this process. It changes nothing, and does not run the program.
//
// If a step is broken, the error is [ErrUnfit], and the Diagnosis is complete. After
// any other error, its FormatVersion is zero.
func Doctor(ctx context.Context, opts DoctorOptions) (Diagnosis, error) {
	rs, err := rules.Load(ctx, opts.RulesFile)
	if err != nil {
		return Diagnosis{}, pipeline.Explain(ctx, err)
	}
	chain, err := doctor.Follow(ctx, rs, opts.ROCm, opts.Program)
	if err != nil {
		return Diagnosis{}, pipeline.Explain(ctx, err)
	}
	d := Diagnosis{
		FormatVersion: reportVersion, Links: chain.Findings,
		Targets: append([]string{}, chain.Targets...), ROCm: chain.ROCm, Libraries: chain.Libraries,
	}
	var broken []string
	var firstRemedy string
	for _, link := range d.Links {
		if link.State == LinkBroken {
			broken, firstRemedy = append(broken, link.Name), cmp.Or(firstRemedy, link.Remedy)
		}
	}
	if len(broken) > 0 {
		return d, fault.Unfit("the way to the GPU is broken at: %s", strings.Join(slices.Compact(broken), ", ")).WithHint("%s", firstRemedy)
	}
	return d, nil
}
