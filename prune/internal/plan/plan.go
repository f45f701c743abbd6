// Package plan decides which entries of an archive are kept.
//
// The rules judge each path by itself. The [Planner] adds the decisions that
// need the whole archive: where ROCm's root is, which links would break, and
// whether the wanted targets are present. Start with [Planner.Want], which
// judges one entry, and [Planner.Finish]. The planner needs no file content, so
// it can also work from an index.
package plan

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/rules"
)

// An action is what to do with an entry when it is read.
type action int

const (
	drop action = iota
	keep
	hold // a link that waits for [Planner.Finish] to decide
)

// Options says how to plan.
type Options struct {
	Rules        *rules.Rules
	Filter       *rules.Filter
	Move         Move
	AllowMissing bool
	Unserved     []string // detected targets whose absence the user has already been warned about

	CanReread  bool // the input can be read a second time
	CanLink    bool // the output can store hard links
	CanRetract bool // the output can remove an entry that was already written

	Decided    func(Decision)
	Note, Warn func(string)
}

// A Planner plans one archive.
type Planner struct {
	Options
	root    *rules.Root
	ledger  ledger
	present map[string]bool // targets for which the input has rocBLAS kernels
	seen    map[string]bool // targets for which the input has any file
	packed  map[string]bool // targets and families for which the input has a BLAS pack
	forced  map[string]bool // unselected targets of which --keep has kept files

	held      heldLinks
	symlinks  []*link
	hardLinks []*link // the held hard links
	orphans   []string
	patterns  *PatternUse
	last      rules.Verdict
	dropped   bool // an entry was dropped that a different root might have kept

	finish func() (Ending, error) // runs once
}

// New returns a Planner.
func New(opts Options) *Planner {
	p := &Planner{
		Options: opts, root: opts.Rules.NewRoot(), ledger: newLedger(), held: heldLinks{entries: map[int64]*archive.Entry{}}, patterns: NewPatternUse(opts.Filter),
		present: map[string]bool{}, seen: map[string]bool{}, packed: map[string]bool{}, forced: map[string]bool{},
	}
	p.finish = sync.OnceValues(p.settle)
	return p
}

// Want judges the next entry, and reports whether the output may need it.
func (p *Planner) Want(e archive.Info) (bool, error) {
	action, err := p.judge(e)
	if action == hold && err == nil {
		err = p.held.expect(e)
	}
	return action != drop, err
}

func (p *Planner) judge(e archive.Info) (action, error) {
	if e.Kind == archive.Metadata {
		return keep, nil
	}
	name := archive.Clean(e.Name)
	root := p.root.Outer()
	p.root.See(name)
	if p.root.Outer() != root && p.dropped {
		p.Warn(fmt.Sprintf("ROCm's root was taken to be %q at first, and some of what lies there was dropped; -v lists it", "./"+root))
	}
	d := Decision{Name: name, Kind: e.Kind, Path: p.root.Relative(name), Size: e.Size, TarSize: e.End - e.Offset}
	d.Verdict = p.Filter.Judge(d.Path)
	if d.Reason == rules.ReasonProfile && isTopAlias(d.Path, e) {
		d.Keep, d.Reason = true, rules.ReasonNone // it stays as long as its destination does
	}
	p.last = d.Verdict
	p.patterns.See(d.Path)
	p.noteTarget(d, e.Kind)
	if _, named := p.Move.Name(e.Name); d.Keep && !named {
		d.drop(Stripped)
		if e.Kind != archive.Directory {
			p.Warn(name + " is dropped: --strip-components leaves nothing of its name")
		}
	}

	switch e.Kind {
	case archive.Symlink:
		return p.judgeSymlink(&link{Decision: d, info: e})
	case archive.HardLink:
		return p.judgeHardLink(&link{Decision: d, info: e})
	default:
		return p.decide(d), p.ledger.add(name, newRecord(e.Offset, d.Keep, e.Kind == archive.Directory), nil)
	}
}

// HasRoot reports whether the input has the shape of a ROCm tree.
func (p *Planner) HasRoot() bool { return p.root.IsFound() }

// Wrapper returns the directory around ROCm, with a trailing slash,
// which an install strips. It is "" if there is none, or with
// --strip-components or --prefix.
func (p *Planner) Wrapper() string {
	wrappers := rules.WrappersOf(p.root.Prefix())
	if len(wrappers) == 0 || p.Move != (Move{}) {
		return ""
	}
	return wrappers[0]
}

// Group returns a key for the entry that was judged last. Entries with the same
// key are usually kept or dropped together.
func (p *Planner) Group(archive.Info) string {
	return p.last.Component + " " + p.last.Store + " " + p.last.Target
}

func (p *Planner) decide(d Decision) action {
	p.Decided(d)
	if d.Keep {
		return keep
	}
	p.dropped = p.dropped || d.Override != Stripped && !p.isDroppedUnderAnyRoot(d)
	return drop
}

// isDroppedUnderAnyRoot reports whether a dropped entry is a kernel or a pack
// that the rules would drop wherever ROCm's root is.
func (p *Planner) isDroppedUnderAnyRoot(d Decision) bool {
	isGPUCode := d.Reason == rules.ReasonTarget || d.Reason == rules.ReasonKpack
	return isGPUCode && !p.Filter.Judge(p.root.Prefix()+d.Path).Keep
}

// An Ending is the work that remains after the last entry. Entries are
// identified by their offsets.
type Ending struct {
	Symlinks []int64   // held symlinks that must now be written
	Retract  []string  // names that were written, and must now be removed
	Rereads  []Rescues // each is one more reading of the input
}

// Rescues maps the offset of each file that must be read again to the offsets
// of its held hard links. The first link gets the content, and the others link
// to the first.
type Rescues map[int64][]int64

// Offsets returns the offsets of the files that must be read again.
func (r Rescues) Offsets() []int64 { return slices.Collect(maps.Keys(r)) }

// Finish checks the archive as a whole, once all its entries have been judged. A second call
// returns the same.
func (p *Planner) Finish() (Ending, error) { return p.finish() }

func (p *Planner) settle() (Ending, error) {
	var end Ending
	if err := p.checkTargets(); err != nil {
		return Ending{}, err
	}
	if err := p.settleSymlinks(&end); err != nil {
		return Ending{}, err
	}
	if err := p.settleHardLinks(&end); err != nil {
		return Ending{}, err
	}
	p.patterns.WarnOfUnused(p.Warn)
	return end, nil
}
