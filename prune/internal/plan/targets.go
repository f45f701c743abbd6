package plan

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/rules"
)

// ErrLacksTarget is the kind of error for a ROCm that serves other targets than those selected.
var ErrLacksTarget = errors.New("the input lacks a target")

// maxListedTargets limits the targets in a message. It is enough for all
// targets of a real tarball.
const maxListedTargets = 40

// blasPack starts the name of the pack that rocBLAS needs for matrix products of one row or column.
const blasPack = "blas_lib_"

func (p *Planner) noteTarget(d Decision, kind archive.Kind) {
	verdict, class := d.Verdict, d.Class
	if class.Store == rules.PackStore && class.Target != "" && strings.HasPrefix(path.Base(d.Path), blasPack) {
		p.packed[class.Target] = true
	}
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

// checkTargets fails if the input cannot serve a selected target, and warns of files that the user may miss.
func (p *Planner) checkTargets() error {
	withKernels := p.Present()
	// An earlier --only may have left rocBLAS out too.
	if len(withKernels) == 0 && len(p.seen) > 0 && !p.Filter.WantsComponent("blas") {
		return p.requireTargets("files", rules.SortTargets(slices.Collect(maps.Keys(p.seen))))
	}
	if err := p.requireTargets("rocBLAS kernels", withKernels); err != nil {
		return err
	}
	if err := p.requireBLASPacks(withKernels); err != nil {
		return err
	}
	if p.Filter.Policy().Selection.All && len(withKernels) == 0 {
		p.Warn("the input has no rocBLAS kernels for any target")
	}
	p.warnOfOtherTargets()
	return nil
}

// requireBLASPacks checks that the targets with kernels have their BLAS pack too. An input without any
// BLAS pack is older than packs are, and has that code in its libraries.
func (p *Planner) requireBLASPacks(withKernels []string) error {
	if len(p.packed) == 0 {
		return nil
	}
	lacking := slices.DeleteFunc(slices.Clone(withKernels), func(set string) bool {
		isWanted := p.Filter.Judge(".kpack/" + blasPack + set + ".kpack").Keep
		return !isWanted || p.hasBLASPack(rules.BaseTarget(set))
	})
	switch {
	case len(lacking) == 0:
		return nil
	case p.Filter.Policy().Selection.All:
		p.Warn("the input has no BLAS pack for " + text.List(lacking, maxListedTargets))
		return nil
	}
	return p.requireTargets("BLAS pack", text.Without(withKernels, lacking))
}

func (p *Planner) hasBLASPack(target string) bool {
	for owner := range p.packed {
		if owner == target || slices.Contains(p.Rules.Families[owner], target) {
			return true
		}
	}
	return false
}

// requireTargets fails unless each request is among the instruction sets for which the input has what is
// needed. One member is enough for a family, and one GPU for this machine.
func (p *Planner) requireTargets(needed string, served []string) error {
	var missing, unserved []string
	servesMachine := false
	for _, request := range p.Filter.Policy().Selection.Requests {
		absent := slices.DeleteFunc(slices.Clone(request.InstructionSets()), func(wanted string) bool {
			return slices.ContainsFunc(served, func(set string) bool {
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
			p.Note(fmt.Sprintf("of %s, the input lacks %s: it has no %s for them",
				request.Name, strings.Join(absent, ", "), needed))
		}
	}
	if !servesMachine {
		missing = append(missing, unserved...)
	} else if unmentioned := text.Without(unserved, p.Unserved); len(unmentioned) > 0 {
		p.warnOfUnserved(needed, unmentioned)
	}

	lacks := fmt.Sprintf("the input has no %s for %s", needed, text.List(missing, maxListedTargets))
	switch {
	case len(missing) == 0:
		return nil
	case p.AllowMissing:
		p.Warn(lacks)
		return nil
	case len(p.present) == 0 && len(served) == 0:
		return fault.Unfit("%s, nor for any other target", lacks).
			WithHint("check that SOURCE is a ROCm tarball, or add --allow-missing; a folder of wheels needs --wheels")
	case len(served) > 0:
		lacks += "; it has " + text.List(served, maxListedTargets)
	}
	return fault.Unfit("%s", lacks).WithHint("choose another tarball or target, or add --allow-missing").
		Matching(ErrLacksTarget)
}

func (p *Planner) warnOfUnserved(needed string, gpus []string) {
	p.Warn(fmt.Sprintf("the input has no %s for this machine's %s; keep programs to its other GPUs "+
		`with HIP_VISIBLE_DEVICES, whose value "rocm-prune doctor" gives`, needed, strings.Join(gpus, ", ")))
}

// warnOfOtherTargets names the unselected targets whose files --keep has kept, and those that the rules do not know.
func (p *Planner) warnOfOtherTargets() {
	var unknown []string
	for target := range p.seen {
		_, isKnown := p.Rules.Targets[target]
		isKept := p.Filter.Policy().Selection.Has(target) || p.forced[target]
		if !isKnown && !isKept && !slices.Contains(p.Rules.Unbuilt, target) {
			unknown = append(unknown, target)
		}
	}
	if len(p.forced) > 0 {
		forced := rules.SortTargets(slices.Collect(maps.Keys(p.forced)))
		p.Warn(fmt.Sprintf("--keep also keeps files of %s, which -t does not name",
			text.List(forced, maxListedTargets)))
	}
	if len(unknown) > 0 {
		p.Warn(fmt.Sprintf("dropped the files of %s, which the rules do not know; -t with --allow-unknown keeps them",
			text.List(rules.SortTargets(unknown), maxListedTargets)))
	}
}
