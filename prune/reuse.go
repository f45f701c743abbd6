package prune

import (
	"context"
	"os"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
)

// reuse is the entries that an install gets without fetching them: files that are at hand,
// and directories and links, of which the index tells all.
type reuse struct {
	index   *archive.Index // the one that entries are being offered from
	stock   *install.Stock // nil until a file is looked for
	waiting []localEntry   // in the order of the archive

	dropped map[int64]archive.Info // files, by offset, which a hard link may need after all

	bytes   int64 // of the files at hand
	spares  int64 // of those that a stopped run has left
	noWrite int64 // of those that need no room
}

type localEntry struct {
	archive.Header
	file install.Reuse // zero unless it has content
}

// findLocally returns a wanted entry if it need not be fetched.
func (c *copier) findLocally(ctx context.Context, info archive.Info) (e localEntry, ok bool, err error) {
	switch {
	case !c.ends.hasDirectory(), info.ContentHash == archive.ContentHash{}, info.Kind == archive.Special, info.Kind == archive.Metadata:
		return localEntry{}, false, nil
	case info.Size == 0:
		return localEntry{Header: c.reuse.index.Header(info)}, true, nil
	}
	name, _ := c.move.Name(info.Name)
	return c.claim(ctx, info, name)
}

// claim looks for a file with an entry's content, which is to be staged under a name.
func (c *copier) claim(ctx context.Context, info archive.Info, name string) (e localEntry, ok bool, err error) {
	r := &c.reuse
	if r.stock == nil {
		if r.stock, err = install.ReadStock(ctx, c.opts.Directory, c.ends.old); err != nil {
			return localEntry{}, false, err
		}
	}
	e.Header = r.index.Header(info)
	e.Name = name
	if e.file, ok = r.stock.Claim(e.Header); !ok {
		return localEntry{}, false, nil
	}
	r.bytes += info.Size
	if !e.file.IsCopy {
		r.noWrite += info.Size
	}
	if !e.file.IsCopy && !e.file.Stays {
		r.spares += info.Size
	}
	return e, true, nil
}

// noteDropped remembers a file of the index that is not wanted under its own name.
func (c *copier) noteDropped(info archive.Info) {
	if c.ends.install() != nil && info.Size > 0 && info.ContentHash != (archive.ContentHash{}) {
		c.reuse.dropped[info.Offset] = info
	}
}

// putLocalBefore puts the waiting entries that lie before an offset.
func (c *copier) putLocalBefore(offset int64) error {
	r := &c.reuse
	for ; len(r.waiting) > 0 && r.waiting[0].Offset < offset; r.waiting = r.waiting[1:] {
		if err := c.putLocal(r.waiting[0]); err != nil {
			return err
		}
	}
	return nil
}

// putLocal puts an entry. A file with content has been moved to its new name already.
func (c *copier) putLocal(e localEntry) error {
	switch {
	case e.Size == 0:
		made, err := archive.NewEntry(e.Header, nil)
		if err != nil {
			return err
		}
		return c.put(made)
	case e.file.IsCopy:
		return c.putCopy(e)
	}
	return c.ends.install().Stage.Adopt(e.Header, e.file.ExistingFile)
}

func (c *copier) putCopy(e localEntry) error {
	f, err := os.Open(e.file.Path)
	if err != nil {
		return install.ChangedMeanwhile(e.file.Path)
	}
	defer f.Close()
	made, err := archive.NewEntry(e.Header, f)
	if err != nil {
		return err
	}
	if err := c.ends.output.Put(made); err != nil {
		return err
	}
	if made.CRC32() != e.file.CRC32 {
		return install.ChangedMeanwhile(e.file.Path)
	}
	return nil
}
