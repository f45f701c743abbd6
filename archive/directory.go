package archive

import (
	"context"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/archive/internal/unpack"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// DirectoryOptions says how to unpack.
type DirectoryOptions struct {
	Threads int   // zero means the CPUs that the process may use
	MaxSize int64 // limit on the total size of the files, enforced with a [SizeError]; zero means no limit

	// OnWarning is told of entries that are left out, such as devices. It may be nil.
	OnWarning func(string)
}

// A DirectoryWriter is the [Sink] that unpacks into a stage: an empty directory
// that nobody else uses. Its caller renames the stage after Commit, or deletes it.
//
// No entry can make a DirectoryWriter write outside its directory. Files get
// their times and permission bits, but no owner, and the group and others can
// write to nothing. Where the system does not allow symlinks, each symlink
// becomes a copy.
type DirectoryWriter struct {
	guard       guard
	unpacker    *unpack.Unpacker // nil once closed
	size, limit int64
}

// NewDirectoryWriter starts to unpack into stage, which must be an empty directory.
func NewDirectoryWriter(ctx context.Context, stage string, opts DirectoryOptions) *DirectoryWriter {
	return &DirectoryWriter{
		guard:    guard{ctx: ctx},
		unpacker: unpack.New(stage, piece.Threads(opts.Threads), text.OrSilence(opts.OnWarning)),
		limit:    opts.MaxSize,
	}
}

// Put implements [Sink]. A later entry replaces an earlier entry with the same
// name.
func (d *DirectoryWriter) Put(e *Entry) error {
	if e.IsOmitted() && e.raw.Size == 0 {
		return d.guard.do(func() error { return d.unpacker.Put(e.raw, nil) })
	}
	return d.guard.put(e, func(e *Entry) error {
		if err := d.grow(e.raw.Size); err != nil {
			return err
		}
		return d.unpacker.Put(e.raw, e.body)
	})
}

// Adopt is like Put for a File whose content the caller already has, with the given IEEE checksum.
// Neither the file nor any hard link to it is created. The Result lists each of those names with
// IsAdopted set, and the caller then puts the file in place.
func (d *DirectoryWriter) Adopt(h Header, crc32 uint32) error {
	return d.guard.do(func() error {
		if err := d.grow(h.Size); err != nil {
			return err
		}
		entry := &tarstream.Entry{Info: h.raw(), Mode: h.Mode.Perm(), ModTime: h.ModTime}
		return d.unpacker.Adopt(entry, crc32, h.ContentHash)
	})
}

func (d *DirectoryWriter) grow(size int64) error {
	d.size += size
	return checkSize(d.size, d.limit)
}

// Remove deletes the entry that was put under name, if there is one.
func (d *DirectoryWriter) Remove(name string) error {
	return d.guard.do(func() error { return d.unpacker.Remove(name) })
}

// Commit implements [Sink].
func (d *DirectoryWriter) Commit() (Result, error) {
	var files []*unpack.File
	err := d.guard.do(func() (err error) {
		files, err = d.unpacker.Finish()
		return err
	})
	if err != nil {
		return Result{}, err
	}
	d.guard.end()
	result := Result{Size: d.size, Files: make([]Unpacked, len(files))}
	for i, f := range files {
		result.Files[i] = Unpacked{
			Path: f.Path, Kind: Kind(f.Kind), Mode: f.Mode, Size: f.Size, CRC32: f.CRC32, Link: f.Link,
			ModTime: f.ModTime, IsAdopted: f.IsAdopted, ContentHash: f.ContentHash, SameFileAs: f.SameFileAs,
		}
		files[i] = nil // so that the two lists are never both whole in memory
	}
	return result, nil
}

// Close implements [Sink]. It waits until nothing is being written, and deletes nothing.
func (d *DirectoryWriter) Close() {
	if d.unpacker == nil {
		return
	}
	d.guard.end()
	d.unpacker.Stop()
	d.unpacker = nil
}
