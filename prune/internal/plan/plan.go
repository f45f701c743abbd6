// Package plan decides, entry by entry, what of an archive stays.
//
// The rules judge each path alone. The [Planner] adds what needs the whole
// archive: where ROCm's root is, which links would break, and whether the wanted
// targets were there. It needs no entry's bytes, so it can work from an index too.
package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/rules"
)

// An action is what to do with an entry as it goes by.
type action int

const (
	drop action = iota
	keep
	hold // a link whose fate [Planner.Finish] will tell
)

// Options says how to plan.
type Options struct {
	Rules        *rules.Rules
	Filter       *rules.Filter
	Move         Move
	AllowMissing bool
	Unserved     []string // detected targets whose absence has been warned of

	CanReread  bool // the input
	IsIndexed  bool // the input, so that a second reading costs little
	CanLink    bool // the output has hard links
	CanRetract bool // the output can take an entry back

	Decided    func(Decision)
	Note, Warn func(string)
}

// A Planner plans one archive.
type Planner struct {
	Options
	root    *rules.Root
	ledger  ledger
	present map[string]bool // targets that have kernels
	seen    map[string]bool // targets that have anything
	forced  map[string]bool // targets that only --keep has kept

	held      heldLinks
	symlinks  []*link
	hardLinks []*link // those that are held
	orphans   []string
	patterns  *PatternUse
	last      rules.Verdict
	dropped   bool // anything so far that another root might have kept

	finish func() (Ending, error) // runs once
}

// New returns a Planner.
func New(opts Options) *Planner {
	p := &Planner{
		Options: opts, root: opts.Rules.NewRoot(), ledger: newLedger(), held: heldLinks{entries: map[int64]*archive.Entry{}}, patterns: NewPatternUse(opts.Filter),
		present: map[string]bool{}, seen: map[string]bool{}, forced: map[string]bool{},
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
	root := p.root.Prefix()
	p.root.See(name)
	if p.root.Prefix() != root && p.dropped {
		p.Warn(fmt.Sprintf("ROCm's root was taken to be %q at first, and some of what lies there was dropped; -v lists it", "./"+root))
	}
	d := Decision{Path: p.root.Relative(name), Size: e.Size, TarSize: e.End - e.Offset}
	d.Verdict = p.Filter.Judge(d.Path)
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
		return p.judgeSymlink(&link{Decision: d, name: name, info: e})
	case archive.HardLink:
		return p.judgeHardLink(&link{Decision: d, name: name, info: e})
	default:
		return p.decide(d), p.ledger.add(name, newRecord(e.Offset, d.Keep, e.Kind == archive.Directory), nil)
	}
}

// HasRoot reports whether the input has the shape of a ROCm tree.
func (p *Planner) HasRoot() bool { return p.root.IsFound() }

// Wrapper returns the directory around ROCm, with its slash, that an install leaves out. It is ""
// if there is none, or if the entries are moved.
func (p *Planner) Wrapper() string {
	top, _, _ := strings.Cut(p.root.Prefix(), "/")
	if !rules.IsWrapper(top) || p.Move != (Move{}) {
		return ""
	}
	return top + "/"
}

// Group returns what the entry that was judged last has in common with those that a run
// keeps or drops along with it.
func (p *Planner) Group(archive.Info) string {
	return p.last.Component + " " + p.last.Store + " " + p.last.Target
}

func (p *Planner) decide(d Decision) action {
	p.Decided(d)
	if d.Keep {
		return keep
	}
	p.dropped = p.dropped || d.Override != Stripped && !p.goesUnderAnyRoot(d)
	return drop
}

// goesUnderAnyRoot reports whether an entry is a kernel or a pack, which is known in any folder.
func (p *Planner) goesUnderAnyRoot(d Decision) bool {
	isGPUCode := d.Reason == rules.ReasonTarget || d.Reason == rules.ReasonKpack
	return isGPUCode && !p.Filter.Judge(p.root.Prefix()+d.Path).Keep
}

// An Ending is what remains to be done after the last entry. Entries are known by
// their offsets.
type Ending struct {
	Symlinks []int64   // held ones that stay after all
	Retract  []string  // names in the output that go after all
	Rereads  []Rescues // each is one more reading of the input
}

// Rescues gives, for each entry that must be read again, the held hard links to it.
// The first of those gets the bytes, and the others link to that.
type Rescues map[int64][]int64

// Offsets returns those of the entries that must be read again.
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
