package archive

import (
	"context"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A DiskEntry is an entry that is in no archive. If it is a File, its content lies at Path.
type DiskEntry struct {
	Header
	Path string
}

// NewListReader returns a Reader of files on disk, which yields the entries
// that tar would make of them. It sets each entry's Offset and End, and applies
// the same limits as to an archive. A file must keep its size and time while it
// is read.
//
// Of the options, only Want and OnProgress apply.
func NewListReader(ctx context.Context, list []DiskEntry, opts ReadOptions) (*Reader, error) {
	r, err := newReader(ctx, ReadOptions{Want: opts.Want, OnProgress: opts.OnProgress})
	if err != nil {
		return nil, err
	}
	r.listed = slices.Clone(list)
	var layout tarstream.Layout
	for i := range r.listed {
		e := &r.listed[i]
		if e.Offset, e.End, err = layout.Add(e.raw()); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// wantOffsets returns a Want function that accepts the entries at the given
// sorted offsets.
func wantOffsets(offsets []int64) func(Info) (bool, error) {
	return func(info Info) (bool, error) {
		_, isWanted := slices.BinarySearch(offsets, info.Offset)
		return isWanted, nil
	}
}

// A listedPass opens the wanted files of a list in turn.
type listedPass struct {
	*pass
	reader *Reader
	want   func(Info) (bool, error)
	rest   []DiskEntry
	total  atomic.Int64 // total size of the files, less those skipped so far

	current DiskEntry
	file    *os.File // nil unless the current entry has content
}

func (r *Reader) openListed(want func(Info) (bool, error)) *pass {
	p := &listedPass{pass: r.newPass(), reader: r, want: want, rest: r.listed}
	for _, e := range r.listed {
		p.total.Add(e.Size)
	}
	p.cleanups = append(p.cleanups, func() { _ = p.closeFile() }) // in case the pass ends early
	r.watch.expect(p.total.Load)
	p.next, p.verify = p.nextWanted, func() error { return nil }
	return p.pass
}

func (p *listedPass) nextWanted() (*Entry, error) {
	if err := p.closeFile(); err != nil {
		return nil, err
	}
	for len(p.rest) > 0 && p.ctx.Err() == nil {
		p.current, p.rest = p.rest[0], p.rest[1:]
		wanted, err := p.want(p.current.Info)
		if err != nil {
			return nil, err
		}
		if wanted {
			return p.open()
		}
		p.total.Add(-p.current.Size)
	}
	if p.ctx.Err() != nil {
		return nil, context.Cause(p.ctx)
	}
	return nil, io.EOF
}

func (p *listedPass) open() (*Entry, error) {
	e := p.current
	if e.Size > 0 {
		var err error
		if p.file, err = os.Open(e.Path); err != nil {
			return nil, fault.Failed("cannot read %s: %w", e.Path, fault.Bare(err)).WithHint("check its permissions")
		}
	}
	return p.wrap(tarstream.Make(e.raw(), e.Mode, e.ModTime, p.file))
}

func (p *listedPass) closeFile() error {
	if p.file == nil {
		return nil
	}
	now, err := p.file.Stat()
	_ = p.file.Close() // it was only read
	p.file = nil
	p.reader.bytesRead.Add(p.current.Size)
	if err == nil && !now.ModTime().Equal(p.current.ModTime) {
		return changed(p.current.Path)
	}
	return nil
}
