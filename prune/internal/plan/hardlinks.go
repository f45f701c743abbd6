package plan

import (
	"maps"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// maxRereads limits the hard links to one file when the output is a zip. A zip
// stores each link as a copy, and each copy costs another pass over the input.
const maxRereads = 16

// judgeHardLink decides about a hard link. A kept link is held until the end of
// the input if its content is not in the output, because the file it points to
// was dropped. It is also held if the output cannot store hard links.
func (p *Planner) judgeHardLink(ln *link) (action, error) {
	fileName := archive.Clean(ln.info.Link)
	k := p.ledger.key(fileName)
	file, known := p.ledger.records[k]
	switch {
	case !known || file&isDirectory != 0:
		if ln.Keep {
			p.orphans = append(p.orphans, ln.Path)
		}
		return p.decide(ln.Decision), nil
	case fileName == ln.Name: // GNU tar stores a name that it was given twice as a link to itself
		if other := p.ledger.links[k]; !p.CanLink || other != nil && other.held {
			ln.drop(Repeated)
		}
		return p.decide(ln.Decision), nil
	}

	inOutput := file&isKept != 0
	if other := p.ledger.links[k]; other != nil {
		ln.symlink, inOutput = other.symlink, inOutput && !other.held
	}
	ln.content, ln.held = file.offset(), ln.Keep && (!inOutput || !p.CanLink)
	if ln.symlink != "" && ln.Keep {
		p.symlinks = append(p.symlinks, ln) // a hard link to a symlink is a symlink too
	}
	if err := p.ledger.add(ln.Name, newRecord(ln.content, ln.Keep, false), ln); err != nil || !ln.held {
		return p.place(ln), err
	}
	if !p.CanReread {
		return drop, p.cannotReread(ln, p.root.Relative(fileName))
	}
	p.hardLinks = append(p.hardLinks, ln)
	return hold, nil
}

func (p *Planner) cannotReread(ln *link, file string) error {
	if !p.CanLink {
		return fault.Unfit("%s is a hard link to %s, which a zip must hold twice, and the input cannot be read again", ln.Path, file).
			WithHint("give SOURCE as a file or URL, or write a tar")
	}
	return fault.Unfit("%s is kept, but is a hard link to %s, which was dropped, and the input cannot be read again", ln.Path, file).
		WithHint("add --keep %s, or give SOURCE as a file or URL", text.GlobWord(file))
}

func (p *Planner) settleHardLinks(end *Ending) error {
	var rereads []Rescues
	byFile := map[int64][]*link{}
	for _, ln := range p.hardLinks {
		if p.decide(ln.Decision) == keep && p.ledger.isCurrent(ln) {
			byFile[ln.content] = append(byFile[ln.content], ln)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		for i, ln := range byFile[file] {
			round := 0
			if !p.CanLink {
				round = i
			}
			if round == maxRereads {
				return fault.Failed("%s is past the limit of %d hard links to one file in a zip", ln.Path, maxRereads).
					WithHint("write a tar")
			}
			if round == len(rereads) {
				rereads = append(rereads, Rescues{})
			}
			rereads[round][file] = append(rereads[round][file], ln.info.Offset)
		}
	}
	end.Rereads = rereads
	return nil
}
