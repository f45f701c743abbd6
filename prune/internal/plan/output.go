package plan

import (
	"iter"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// heldLinks stores the links whose fate is decided at the end of the input, by
// offset.
type heldLinks struct {
	entries map[int64]*archive.Entry
	size    int64
}

// expect marks a link, so that Output holds it back when the reader yields it.
func (h *heldLinks) expect(info archive.Info) error {
	h.size += info.End - info.Offset
	if h.size > 64<<20 {
		return fault.PastLimit("64 MiB for the headers of links to dropped files")
	}
	h.entries[info.Offset] = nil
	return nil
}

// Output yields the wanted entries of a reader under their new names, except
// for held links. The reader must have been created with the planner's Want.
func (p *Planner) Output(reader *archive.Reader) iter.Seq2[*archive.Entry, error] {
	return func(yield func(*archive.Entry, error) bool) {
		for e, err := range reader.All() {
			if err != nil {
				yield(nil, err)
				return
			}
			e = p.Move.Apply(e)
			if _, isHeld := p.held.entries[e.Offset]; isHeld {
				p.held.entries[e.Offset] = e
			} else if !yield(e, nil) {
				return
			}
		}
	}
}

// HeldLinks yields the links that Output held back and that are kept. A kept
// hard link to a dropped file needs that file's content, so the file is read
// again and written under the name of its first link.
func (p *Planner) HeldLinks(reader *archive.Reader, end Ending) iter.Seq2[*archive.Entry, error] {
	return func(yield func(*archive.Entry, error) bool) {
		for _, offset := range end.Symlinks {
			if !yield(p.held.entries[offset], nil) {
				return
			}
		}
		for _, rescues := range end.Rereads {
			if !p.rescue(reader, rescues, yield) {
				return
			}
		}
	}
}

func (p *Planner) rescue(reader *archive.Reader, rescues Rescues, yield func(*archive.Entry, error) bool) (wantsMore bool) {
	if !reader.Summary().IsListed { // with a list, a second read fetches only those files
		p.Note("reading the input again for " + text.Count(len(rescues), "file") + " that kept hard links need")
	}
	for file, err := range reader.Reread(rescues.Offsets()) {
		if err != nil {
			yield(nil, err)
			return false
		}
		links := rescues[file.Offset]
		first := p.held.entries[links[0]].Name
		if !yield(file.Renamed(first, file.Link), nil) {
			return false
		}
		for _, offset := range links[1:] {
			if link := p.held.entries[offset]; !yield(link.Renamed(link.Name, first), nil) {
				return false
			}
		}
	}
	return true
}
