package prune

import (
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
	if h.size += info.End - info.Offset; h.size > 64<<20 {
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
func (c *copier) finishLinks(reader entryReader, end plan.Ending) error {
	for _, name := range end.Retract {
		if err := c.output.Install.Stage.Remove(name); err != nil {
			return err
		}
	}
	for _, offset := range end.Symlinks {
		if err := c.output.Put(c.held.entries[offset]); err != nil {
			return err
		}
	}
	for _, rescues := range end.Rereads {
		if err := c.rescue(reader, rescues); err != nil {
			return err
		}
	}
	return nil
}

// rescue reads files again, and writes each under the names of its held links.
func (c *copier) rescue(reader entryReader, rescues plan.Rescues) error {
	c.note("reading the input again for " + text.Count(len(rescues), "file") + " that kept hard links need")
	for file, err := range reader.Reread(slices.Collect(maps.Keys(rescues))) {
		if err != nil {
			return err
		}
		links := rescues[file.Offset]
		name := c.held.entries[links[0]].Name
		if err := c.output.Put(file.Renamed(name, file.Link)); err != nil {
			return err
		}
		for _, offset := range links[1:] {
			link := c.held.entries[offset]
			if err := c.output.Put(link.Renamed(link.Name, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
