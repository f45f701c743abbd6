package plan

import (
	"fmt"
	"path"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/rules"
)

// judgeSymlink decides about a symlink. If the link seems to lead to a dropped
// path, it is held: only the end of the input shows whether that path exists,
// and a link that already dangles in the input must be kept.
func (p *Planner) judgeSymlink(ln *link) (action, error) {
	ln.symlink = ln.info.Link
	if err := p.ledger.add(ln.Name, newRecord(ln.info.Offset, ln.Keep, false), ln); err != nil || !ln.Keep {
		return p.decide(ln.Decision), err
	}
	p.symlinks = append(p.symlinks, ln)
	dest, found, kept, held := p.ledger.resolve(ln.Name)
	if !found && dest != "" {
		dest = p.root.Relative(dest)
		kept = kept && p.Filter.Judge(dest).Keep && !dropsVersionOf(p.Filter.Policy(), dest)
	}
	ln.held = held || !kept
	if ln.held {
		return hold, p.ledger.checkWalked()
	}
	return p.place(ln), p.ledger.checkWalked()
}

// isTopAlias reports whether an entry is a link such as include -> core-10.2/include.
// A profile that drops include may still keep some of what is in it.
func isTopAlias(name string, e archive.Info) bool {
	return e.Kind == archive.Symlink && !path.IsAbs(e.Link) && path.Base(e.Link) == name
}

// place passes on a link that is not held. If the output can retract entries, a
// kept symlink is written now, but its decision is reported only at the end.
func (p *Planner) place(ln *link) action {
	ln.pending = ln.Keep && ln.symlink != "" && p.CanRetract
	if ln.pending {
		return keep
	}
	return p.decide(ln.Decision)
}

func (p *Planner) settleSymlinks(end *Ending) error {
	var dangling []string
	for _, ln := range p.symlinks {
		dest, found, kept, _ := p.ledger.resolve(ln.Name)
		if err := p.ledger.checkWalked(); err != nil {
			return err
		}
		switch {
		case !p.ledger.isCurrent(ln):
			if ln.held {
				ln.drop(Repeated)
			}
		case found && !kept:
			if err := p.dropSymlink(ln, dest, end); err != nil {
				return err
			}
		case !found && !path.IsAbs(ln.symlink):
			dangling = append(dangling, ln.Path)
		}
		if ln.pending {
			p.decide(ln.Decision)
		} else if ln.held && ln.info.Kind == archive.Symlink && p.decide(ln.Decision) == keep {
			end.Symlinks = append(end.Symlinks, ln.info.Offset)
		}
	}
	dangling = append(dangling, p.orphans...)
	if len(dangling) > 0 {
		p.Warn(fmt.Sprintf("the input has %s to nothing in it: %s", text.Count(len(dangling), "link"), text.List(dangling, 5)))
	}
	return nil
}

// dropSymlink drops a symlink whose destination was dropped. It fails instead
// if the link was selected by its target or by --keep, or if the link is
// already in an output that cannot retract it.
func (p *Planner) dropSymlink(ln *link, dest string, end *Ending) error {
	inOutput := !ln.held || ln.replaces
	if ln.Target != "" || ln.Reason == rules.ReasonKeep || inOutput && !p.CanRetract {
		return p.lostDestination(ln, dest)
	}
	ln.drop(LostDestination)
	ln.Destination = p.droppedOnTheWay(ln, dest)
	cause := p.Filter.Judge(ln.Destination)
	ln.Reason, ln.Component = cause.Reason, cause.Component
	if inOutput {
		moved, _ := p.Move.Name(ln.info.Name)
		end.Retract = append(end.Retract, moved)
	}
	return nil
}

// droppedOnTheWay returns the dropped path to blame for a broken link: the
// link's direct target if that is dropped, or else its final destination.
func (p *Planner) droppedOnTheWay(ln *link, dest string) string {
	if next := p.root.Relative(path.Join(path.Dir(ln.Name), ln.symlink)); !p.Filter.Judge(next).Keep {
		return next
	}
	return p.root.Relative(dest)
}

func (p *Planner) lostDestination(ln *link, dest string) error {
	dest = p.droppedOnTheWay(ln, dest)
	return fault.Unfit("the symlink %s is kept, but leads to %s, which is dropped", ln.Path, dest).
		WithHint("add --keep %s, or --drop %s", text.GlobWord(dest), text.GlobWord(ln.Path))
}
