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

// maxListedTargets limits the targets in a message. It is enough for all
// targets of a real tarball.
const maxListedTargets = 40

func (p *Planner) noteTarget(d Decision, kind archive.Kind) {
	verdict, class := d.Verdict, d.Class
	if class.Target == "" || p.Rules.Families[class.Target] != nil { // a generic target is no GPU
		return
	}
	p.seen[class.Target] = true
	// No warning is needed if the --keep pattern names the target itself.
	if verdict.Reason == rules.ReasonKeep && !p.Filter.Policy().Selection.Has(class.Target) && !strings.Contains(verdict.Pattern, class.Target) {
		p.forced[class.Target] = true
	}
	if p.Rules.Stores[class.Store].Required && kind != archive.Directory {
		p.present[rules.InstructionSet(d.Path, class.Target)] = true
	}
}

// Present returns the targets for which the input has kernels.
func (p *Planner) Present() []string {
	return rules.SortTargets(slices.AppendSeq([]string{}, maps.Keys(p.present)))
}

func (p *Planner) checkTargets() error {
	selection := p.Filter.Policy().Selection
	var missing, unserved []string
	servesMachine := false
	for _, request := range selection.Requests {
		absent := slices.DeleteFunc(slices.Clone(request.InstructionSets()), func(wanted string) bool {
			return slices.ContainsFunc(p.Present(), func(set string) bool {
				return rules.BaseTarget(set) == rules.BaseTarget(wanted) && request.Accepts(set)
			})
		})
		switch {
		case request.Detected && len(absent) > 0:
			unserved = append(unserved, request.Name)
		case request.Detected:
			servesMachine = true
		case len(absent) == len(request.Members):
			missing = append(missing, request.Name)
		case len(absent) > 0:
			p.Note(fmt.Sprintf("of %s, the input lacks %s", request.Name, strings.Join(absent, ", ")))
		}
	}
	unmentioned := text.Without(unserved, p.Unserved)
	if !servesMachine {
		missing = append(missing, unserved...)
	} else if len(unmentioned) > 0 {
		p.Warn(fmt.Sprintf("the input has no rocBLAS kernels for this machine's %s, so ROCm will use only its other GPUs", strings.Join(unmentioned, ", ")))
	}
	lacks := "the input has no rocBLAS kernels for " + text.List(missing, maxListedTargets)
	switch {
	case len(missing) > 0 && p.AllowMissing:
		p.Warn(lacks)
	case len(missing) > 0 && len(p.present) == 0:
		return fault.Unfit("%s, nor for any other target", lacks).
			WithHint("check that SOURCE is a ROCm tarball, or add --allow-missing")
	case len(missing) > 0:
		return fault.Unfit("%s; it has %s", lacks, text.List(p.Present(), maxListedTargets)).
			WithHint("choose another tarball or target, or add --allow-missing")
	case selection.All && len(p.present) == 0:
		p.Warn("the input has no rocBLAS kernels for any target")
	}

	var unknown []string
	for target := range p.seen {
		if _, known := p.Rules.Targets[target]; !known && !slices.Contains(p.Rules.Unbuilt, target) && !selection.Has(target) && !p.forced[target] {
			unknown = append(unknown, target)
		}
	}
	if len(p.forced) > 0 {
		p.Warn(fmt.Sprintf("--keep also keeps files of %s, which -t does not name", text.List(rules.SortTargets(slices.Collect(maps.Keys(p.forced))), maxListedTargets)))
	}
	if len(unknown) > 0 {
		p.Warn(fmt.Sprintf("dropped the files of %s, which the rules do not know; -t with --allow-unknown keeps them",
			text.List(rules.SortTargets(unknown), maxListedTargets)))
	}
	return nil
}
