package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/rules"
)

// mostTargets keeps a message short, and still lists all of a real tarball.
const mostTargets = 40

func (p *Planner) noteTarget(class rules.Class, kind archive.Kind) {
	if class.Target == "" {
		return
	}
	p.seen[class.Target] = true
	if p.Rules.Stores[class.Store].Required && kind != archive.Directory {
		p.present[class.Target] = true
	}
}

// Present returns the targets for which the input has kernels.
func (p *Planner) Present() []string {
	return rules.SortTargets(slices.AppendSeq([]string{}, maps.Keys(p.present)))
}

func (p *Planner) checkTargets() error {
	selection := p.Filter.Policy().Selection
	var missing []string
	for _, request := range selection.Requests {
		absent := slices.DeleteFunc(slices.Clone(request.Members), func(t string) bool { return p.present[t] })
		if len(absent) == len(request.Members) {
			missing = append(missing, request.Name)
		} else if len(absent) > 0 {
			p.Note(fmt.Sprintf("of %s, the input lacks %s", request.Name, strings.Join(absent, ", ")))
		}
	}
	lacks := "the input has no rocBLAS kernels for " + text.List(missing, mostTargets)
	switch {
	case len(missing) > 0 && p.AllowMissing:
		p.Warn(lacks)
	case len(missing) > 0 && len(p.present) == 0:
		return fault.Unfit("%s, nor for any other target", lacks).
			WithHint("check that SOURCE is a ROCm tarball, or add --allow-missing")
	case len(missing) > 0:
		return fault.Unfit("%s; it has %s", lacks, text.List(p.Present(), mostTargets)).
			WithHint("choose another tarball or target, or add --allow-missing")
	case selection.All && len(p.present) == 0:
		p.Warn("the input has no rocBLAS kernels for any target")
	}

	var unknown []string
	for target := range p.seen {
		if _, known := p.Rules.Targets[target]; !known && !selection.Has(target) {
			unknown = append(unknown, target)
		}
	}
	if len(unknown) > 0 {
		p.Warn(fmt.Sprintf("dropped the files of %s, which the rules do not know; -t with --allow-unknown keeps them",
			text.List(rules.SortTargets(unknown), mostTargets)))
	}
	return nil
}
