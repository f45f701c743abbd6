package prune

import (
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/internal/codec"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/output"
	"github.com/rocm-prune/rocm-prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// held is the links that wait for the end of the input, by offset.
type held struct {
	entries map[int64]*tarstream.Entry
	size    int
}

func (h *held) add(e *tarstream.Entry) error {
	if h.size += e.HeaderSize(); h.size > 64<<20 {
		return tarstream.PastLimit("64 MiB for the headers of links to dropped files")
	}
	if h.entries == nil {
		h.entries = map[int64]*tarstream.Entry{}
	}
	h.entries[e.Offset] = e
	return nil
}

// finishLinks writes the links that were held.
func (r *run) finishLinks(ctx context.Context, end plan.Ending) error {
	if r.opts.DryRun {
		return nil
	}
	for _, name := range end.Retract {
		r.output.(*output.Directory).Retract(name)
	}
	for _, offset := range end.Symlinks {
		if err := r.output.Put(r.held.entries[offset], nil); err != nil {
			return err
		}
	}
	for _, rescues := range end.Rereads {
		if err := r.rescue(ctx, rescues); err != nil {
			return err
		}
	}
	return nil
}

// rescue reads files again, and writes each under the names of its held links.
func (r *run) rescue(ctx context.Context, rescues []plan.Rescue) error {
	r.note("reading the input again for " + text.Count(len(rescues), "file") + " that kept hard links need")
	offsets := make([]int64, len(rescues))
	for i, rescue := range rescues {
		offsets[i] = rescue.File
	}
	put := func(i int, file *tarstream.Entry, body *tarstream.Body) error {
		name := r.held.entries[rescues[i].Links[0]].Name
		err := r.output.Put(file.Renamed(name, file.Link), body)
		for _, offset := range rescues[i].Links[1:] {
			if link := r.held.entries[offset]; err == nil {
				err = r.output.Put(link.Renamed(link.Name, name), nil)
			}
		}
		return err
	}
	if r.index.fitting != nil {
		return r.visitIndexed(ctx, offsets, put)
	}
	err := r.decodeWhole(ctx, nil, func(decoder *codec.Decoder) error {
		scanner := tarstream.NewScanner(decoder, r.output.Observe)
		err := visit(scanner, offsets, put)
		for err == nil { // on to the checksums
			_, _, err = scanner.Next()
		}
		if err == io.EOF {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	// Two readings may each be sound, and yet be of two files.
	return r.source.Confirm(ctx)
}

// A visitor gets the entry at the i-th offset.
type visitor func(i int, e *tarstream.Entry, body *tarstream.Body) error

func visit(scanner *tarstream.Scanner, offsets []int64, use visitor) error {
	for i, offset := range offsets {
		e, body, err := scanner.At(offset)
		if err == io.EOF {
			return fault.Failed("the input has changed, or its index is wrong").WithHint("run again, without any --index")
		} else if err != nil {
			return err
		}
		if err := use(i, e, body); err != nil {
			return err
		}
	}
	return nil
}
