package prune

import (
	"context"
	"maps"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
)

// heldLinks is the links that wait for the end of the input, by offset.
type heldLinks struct {
	entries map[int64]*archive.Entry
	size    int64
}

func newHeldLinks() heldLinks { return heldLinks{entries: map[int64]*archive.Entry{}} }

// expect notes a link that is to be held when it comes.
func (h *heldLinks) expect(info archive.Info) error {
	h.size += info.End - info.Offset
	if h.size > 64<<20 {
		return fault.PastLimit("64 MiB for the headers of links to dropped files")
	}
	h.entries[info.Offset] = nil
	return nil
}

// take holds e if it was expected.
func (h *heldLinks) take(e *archive.Entry) bool {
	_, expected := h.entries[e.Offset]
	if expected {
		h.entries[e.Offset] = e
	}
	return expected
}

// finishLinks writes the links that were held.
func (c *copier) finishLinks(ctx context.Context, r *reading, end plan.Ending) error {
	for _, name := range end.Retract {
		if err := c.ends.install().Stage.Remove(name); err != nil {
			return err
		}
	}
	for _, offset := range end.Symlinks {
		if err := c.ends.output.Put(c.held.entries[offset]); err != nil {
			return err
		}
	}
	for _, rescues := range end.Rereads {
		if err := c.rescueLocally(ctx, rescues); err != nil {
			return err
		}
		if err := c.rescue(r, rescues); err != nil {
			return err
		}
	}
	return nil
}

// rescueLocally does the rescues whose file is at hand, and takes them off the list.
func (c *copier) rescueLocally(ctx context.Context, rescues plan.Rescues) error {
	for offset, links := range rescues {
		file, isListed := c.reuse.dropped[offset]
		if !isListed {
			continue
		}
		e, isLocal, err := c.claim(ctx, file, c.held.entries[links[0]].Name)
		if err != nil {
			return err
		}
		if !isLocal {
			continue
		}
		delete(rescues, offset)
		if err := c.putLocal(e); err != nil {
			return err
		}
		if err := c.putLaterLinks(links); err != nil {
			return err
		}
	}
	return nil
}

// rescue reads files again, and writes each under the names of its held links.
func (c *copier) rescue(r *reading, rescues plan.Rescues) error {
	if len(rescues) == 0 {
		return nil
	}
	c.note("reading the input again for " + text.Count(len(rescues), "file") + " that kept hard links need")
	for file, err := range r.Reread(slices.Collect(maps.Keys(rescues))) {
		if err != nil {
			return err
		}
		links := rescues[file.Offset]
		if err := c.ends.output.Put(file.Renamed(c.held.entries[links[0]].Name, file.Link)); err != nil {
			return err
		}
		if err := c.putLaterLinks(links); err != nil {
			return err
		}
	}
	return nil
}

// putLaterLinks lets the other held links to a file lead to the first, which has its content.
func (c *copier) putLaterLinks(links []int64) error {
	for _, offset := range links[1:] {
		link := c.held.entries[offset]
		if err := c.ends.output.Put(link.Renamed(link.Name, c.held.entries[links[0]].Name)); err != nil {
			return err
		}
	}
	return nil
}
