package plan

import (
	"fmt"
	"path"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/rules"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// judgeSymlink keeps a symlink in its place unless it seems to lead to something
// that is dropped. It is held then, since only the end of the input tells whether
// that exists: a link that dangled already is not ours to drop.
func (p *Planner) judgeSymlink(ln *link) (Action, error) {
	ln.symlink = ln.info.Link
	if err := p.ledger.add(ln.name, newRecord(ln.info.Offset, ln.Keep, false), ln); err != nil || !ln.Keep {
		return p.decide(ln.Decision), err
	}
	p.symlinks = append(p.symlinks, ln)
	dest, found, kept, held := p.ledger.resolve(ln.name)
	if !found && dest != "" {
		dest = p.root.Relative(dest)
		kept = kept && p.Filter.Judge(dest).Keep && !p.Filter.DropsVersionOf(dest)
	}
	if ln.held = held || !kept; ln.held {
		return Hold, p.ledger.checkWalked()
	}
	return p.decide(ln.Decision), p.ledger.checkWalked()
}

func (p *Planner) settleSymlinks() (late []int64, retract []string, err error) {
	var dangling []string
	for _, ln := range p.symlinks {
		if !p.ledger.isCurrent(ln) {
			continue
		}
		dest, found, kept, _ := p.ledger.resolve(ln.name)
		if err := p.ledger.checkWalked(); err != nil {
			return nil, nil, err
		}
		switch lost := found && !kept; {
		case lost && (ln.Target != "" || ln.Forced), lost && !ln.held && !p.CanRetract:
			return nil, nil, p.lostDestination(ln, dest)
		case lost && !ln.held:
			moved, _ := p.Move.Name(ln.info.Name)
			retract = append(retract, moved)
			p.Note(fmt.Sprintf("the symlink %s goes after all: it leads to %s, which is dropped", ln.Path, p.root.Relative(dest)))
		case lost:
			ln.Keep, ln.Rule, ln.Forced = false, "symlink to the dropped "+p.root.Relative(dest), true
		case !found && !path.IsAbs(ln.symlink):
			dangling = append(dangling, ln.Path)
		}
		if ln.held && ln.info.Kind == tarstream.Symlink && p.decide(ln.Decision) == Keep {
			late = append(late, ln.info.Offset)
		}
	}
	if dangling = append(dangling, p.orphans...); len(dangling) > 0 {
		p.Warn(fmt.Sprintf("the input has %s to nothing in it: %s", text.Count(len(dangling), "link"), text.List(dangling, 5)))
	}
	return late, retract, nil
}

func (p *Planner) lostDestination(ln *link, dest string) error {
	// What is dropped may be a link on the way.
	if next := path.Join(path.Dir(ln.name), ln.symlink); !p.Filter.Judge(p.root.Relative(next)).Keep {
		dest = next
	}
	dest = p.root.Relative(dest)
	return fault.Unfit("the symlink %s is kept, but leads to %s, which is dropped", ln.Path, dest).
		WithHint("add --keep %s, or --drop %s", text.ShellWord(rules.Literal(dest)), text.ShellWord(rules.Literal(ln.Path)))
}
