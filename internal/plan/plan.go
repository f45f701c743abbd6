// Package plan decides, entry by entry, what of an archive stays.
//
// The rules judge each path alone. The [Planner] adds what needs the whole
// archive: where ROCm's root is, which links would break, and whether the wanted
// targets were there. It needs no entry's bytes, so it can work from an index too.
package plan

import (
	"fmt"

	"github.com/rocm-prune/rocm-prune/internal/rules"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
)

const stripRule = "--strip-components"

// An Action is what to do with an entry as it goes by.
type Action int

// The actions.
const (
	Drop Action = iota
	Keep
	Hold // a link whose fate [Planner.Finish] will tell
)

// Options says how to plan.
type Options struct {
	Rules        *rules.Rules
	Filter       *rules.Filter
	Move         tarstream.Move
	AllowMissing bool

	CanReread  bool // the input
	CanLink    bool // the output has hard links
	CanRetract bool // the output can take a symlink back

	Decided    func(Decision)
	Note, Warn func(string)
}

// A Decision is the verdict on one entry.
type Decision struct {
	rules.Verdict
	Path string // relative to ROCm's root
	Size int64
}

// A Planner plans one archive.
type Planner struct {
	Options
	root    *rules.Root
	ledger  ledger
	present map[string]bool // targets that have kernels
	seen    map[string]bool // targets that have anything

	symlinks  []*link
	hardLinks []*link // those that are held
	orphans   []string
	class     rules.Class
	dropped   bool // anything, so far
}

// New returns a Planner.
func New(opts Options) *Planner {
	return &Planner{
		Options: opts, root: opts.Rules.NewRoot(), ledger: newLedger(),
		present: map[string]bool{}, seen: map[string]bool{},
	}
}

// Judge returns what to do with the next entry.
func (p *Planner) Judge(e tarstream.Info) (Action, error) {
	if e.Kind == tarstream.Metadata {
		return Keep, nil
	}
	name := tarstream.Clean(e.Name)
	root := p.root.Prefix()
	if p.root.See(name); p.root.Prefix() != root && p.dropped {
		p.Warn(fmt.Sprintf("ROCm's root was taken to be %q at first, and some of what lies there was dropped; -v lists it", "./"+root))
	}
	d := Decision{Path: p.root.Relative(name), Size: e.Size}
	d.Verdict = p.Filter.Judge(d.Path)
	p.class = d.Class
	p.noteTarget(d.Class, e.Kind)
	if _, named := p.Move.Name(e.Name); d.Keep && !named {
		d.Keep, d.Rule = false, stripRule
		if e.Kind != tarstream.Directory {
			p.Warn(name + " is dropped: --strip-components leaves nothing of its name")
		}
	}

	switch e.Kind {
	case tarstream.Symlink:
		return p.judgeSymlink(&link{Decision: d, name: name, info: e})
	case tarstream.HardLink:
		return p.judgeHardLink(&link{Decision: d, name: name, info: e})
	default:
		return p.decide(d), p.ledger.add(name, newRecord(e.Offset, d.Keep, e.Kind == tarstream.Directory), nil)
	}
}

// Class returns the class of the entry that was judged last.
func (p *Planner) Class() rules.Class { return p.class }

func (p *Planner) decide(d Decision) Action {
	p.Decided(d)
	if d.Keep {
		return Keep
	}
	p.dropped = p.dropped || d.Rule != stripRule
	return Drop
}

// An Ending is what remains to be done after the last entry. Entries are known by
// their offsets.
type Ending struct {
	Symlinks []int64    // held ones that stay after all
	Retract  []string   // kept ones that go after all
	Rereads  [][]Rescue // each is one more reading of the input
}

// A Rescue writes an entry again under the name of a held hard link to it.
type Rescue struct {
	File  int64
	Links []int64 // the first gets the bytes, and the others link to that
}

// Finish checks the archive as a whole.
func (p *Planner) Finish() (end Ending, err error) {
	if err = p.checkTargets(); err == nil {
		end.Symlinks, end.Retract, err = p.settleSymlinks()
	}
	if err == nil {
		end.Rereads, err = p.settleHardLinks()
	}
	if err != nil {
		return Ending{}, err
	}
	keep, drop := p.Filter.Unused()
	for _, pattern := range keep {
		p.Warn("--keep " + pattern + " matched nothing")
	}
	for _, pattern := range drop {
		p.Warn("--drop " + pattern + " matched nothing")
	}
	return end, nil
}
