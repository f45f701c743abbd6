// Package unpack writes the entries of a tar into a new, private directory.
//
// Start with [New] and [Unpacker.Put]. No entry can write outside the
// directory: absolute names and names with .. are refused, and symlinks are
// made last, so there are none on disk to write through.
package unpack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// An Unpacker fills one directory. Stop must always be called, even after
// Finish.
type Unpacker struct {
	root    string
	warn    func(string)
	items   map[string]*item
	order   []*item // each item that has been in items, in the order of arrival
	mask    creationMask
	writers *writers
	symlink func(target, link string) error

	linkGroups int
}

// A File is one path of the finished tree. A hard link is a tarstream.File under
// each of its names.
type File struct {
	Path  string
	Kind  tarstream.Kind
	Mode  fs.FileMode
	Size  int64
	CRC32 uint32
	Link  string

	ModTime time.Time

	IsAdopted   bool     // listed, but not created
	ContentHash [16]byte // set only for an adopted file
	SameFileAs  string   // the first of its hard links, if that is another path
}

// An item is an entry that has been unpacked, or for a symlink, will be.
type item struct {
	File
	holds     bool // a directory is not empty, counting symlinks that are yet to be made
	isRemoved bool // it is no longer in Unpacker.items
	linkGroup int  // the same number for all hard links to one file; zero if it has none
}

// New returns an Unpacker for the empty directory root.
func New(root string, threads int, warn func(string)) *Unpacker {
	return &Unpacker{
		root: root, warn: warn, items: map[string]*item{}, mask: probeCreationMask(root),
		writers: newWriters(threads), symlink: os.Symlink,
	}
}

func (u *Unpacker) add(it *item) {
	u.items[it.Path], u.order = it, append(u.order, it)
}

func (u *Unpacker) forget(it *item) {
	delete(u.items, it.Path)
	it.isRemoved = true
}

func (u *Unpacker) disk(name string) string {
	return u.root + string(filepath.Separator) + filepath.FromSlash(name)
}

// Put unpacks an entry. A file may still be on its way to disk afterwards.
func (u *Unpacker) Put(e *tarstream.Entry, body *tarstream.Body) error {
	return u.put(e, func(it *item) error { return u.create(it, e, body) })
}

// Adopt lists a file whose content the caller has, but does not create it.
func (u *Unpacker) Adopt(e *tarstream.Entry, crc uint32, hash [16]byte) error {
	if e.Kind != tarstream.File {
		return fault.Usage("cannot adopt a file for %s, which is not a regular file", e.Name)
	}
	return u.put(e, func(it *item) error {
		it.Size, it.CRC32, it.ContentHash, it.IsAdopted = e.Size, crc, hash, true
		return nil
	})
}

// put checks an entry's name, removes any earlier entry with that name, and
// calls create.
func (u *Unpacker) put(e *tarstream.Entry, create func(*item) error) error {
	name := tarstream.Clean(e.Name)
	switch {
	case e.Kind == tarstream.Metadata:
		return nil
	case tarstream.Escapes(e.Name), e.Kind == tarstream.HardLink && tarstream.Escapes(e.Link):
		return refuse(e.Name, "it leads outside the directory")
	case name == "" && e.Kind == tarstream.Directory:
		return nil
	case name == "", e.Kind == tarstream.Symlink && e.Link == "":
		return refuse(e.Name, "it lacks a name")
	case e.Kind == tarstream.Special:
		u.warn(fmt.Sprintf("%s is a device or FIFO, and was not created", name))
		return nil
	case e.Kind == tarstream.HardLink && tarstream.Clean(e.Link) == name && u.items[name] != nil:
		return nil // GNU tar stores a name that it was given twice as a link to itself
	}
	if problem := nameProblem(name); problem != "" {
		return refuse(name, problem)
	}
	if err := u.makeParents(name); err != nil {
		return err
	}
	it := &item{File: File{Path: name, Mode: osfile.SafeMode(e.Mode), ModTime: e.ModTime}}
	if old := u.items[name]; old != nil {
		if old.Kind == tarstream.Directory && e.Kind == tarstream.Directory {
			old.Mode, old.ModTime = it.Mode, it.ModTime
			return nil
		}
		if err := u.remove(old); err != nil {
			return err
		}
	}
	err := create(it)
	u.add(it)
	return err
}

func (u *Unpacker) create(it *item, e *tarstream.Entry, body *tarstream.Body) error {
	switch e.Kind {
	case tarstream.Directory:
		return u.makeDirectory(it)
	case tarstream.Symlink:
		it.Kind, it.Mode, it.Link = tarstream.Symlink, 0, e.Link
		return nil
	case tarstream.HardLink:
		return u.link(it, u.items[tarstream.Clean(e.Link)])
	default:
		it.Kind, it.Size = tarstream.File, e.Size
		return u.writers.write(&file{item: it, path: u.disk(it.Path), mask: u.mask}, e, body)
	}
}

// makeDirectory leaves the directory writable. Its own mode is set at the very end.
func (u *Unpacker) makeDirectory(it *item) error {
	it.Kind = tarstream.Directory
	return cannotWrite(it, os.Mkdir(u.disk(it.Path), directoryMode))
}

func (u *Unpacker) makeParents(name string) error {
	dir := name[:max(0, strings.LastIndexByte(name, '/'))]
	switch parent := u.items[dir]; {
	case dir == "":
		return nil
	case parent == nil:
		if err := u.makeParents(dir); err != nil {
			return err
		}
		if len(u.items) >= 2*tarstream.MaxEntries {
			return fault.PastLimit("2 million entries")
		}
		u.add(&item{File: File{Path: dir, Mode: directoryMode}, holds: true})
		return u.makeDirectory(u.items[dir])
	case parent.Kind == tarstream.Symlink:
		return refuse(name, "it would be written through the symlink "+dir)
	case parent.Kind != tarstream.Directory:
		return refuse(name, dir+" is a file, not a directory")
	default:
		parent.holds = true
	}
	return nil
}

// remove deletes an item, to make way for a later entry with the same name.
func (u *Unpacker) remove(old *item) error {
	name := old.Path
	u.forget(old)
	if old.Kind == tarstream.Symlink || old.IsAdopted {
		return nil
	}
	if err := u.writers.wait(); err != nil {
		return err
	}
	if old.holds {
		return refuse(name, "the archive also has a directory of that name")
	}
	return cannotWrite(old, os.Remove(u.disk(name)))
}

// Finish completes the tree, and lists it in sorted order.
func (u *Unpacker) Finish() ([]*File, error) {
	if err := u.writers.wait(); err != nil {
		return nil, err
	}
	if err := u.makeSymlinks(); err != nil {
		return nil, err
	}
	files := u.list()
	for _, f := range slices.Backward(files) { // innermost first, while their parents are still accessible
		if f.Kind != tarstream.Directory {
			continue
		}
		setTime(u.disk(f.Path), f.ModTime)
		if u.mask.needsChmod(directoryMode, f.Mode) {
			_ = os.Chmod(u.disk(f.Path), f.Mode) // not every file system has modes
		}
	}
	return files, nil
}

// list returns the finished tree, and forgets it, so that the caller can free each File.
func (u *Unpacker) list() []*File {
	// Most tarballs are nearly sorted, which makes this order far quicker to sort than a map's.
	items := slices.DeleteFunc(u.order, func(it *item) bool { return it.isRemoved })
	slices.SortFunc(items, func(a, b *item) int { return strings.Compare(a.Path, b.Path) })
	files, firstPaths := make([]*File, len(items)), map[int]string{}
	for i, it := range items {
		files[i], it.SameFileAs = &it.File, firstPaths[it.linkGroup]
		if it.linkGroup != 0 && it.SameFileAs == "" {
			firstPaths[it.linkGroup] = it.Path
		}
	}
	u.items, u.order = nil, nil
	return files
}

// Remove deletes the entry that was put under name, if there is one.
func (u *Unpacker) Remove(name string) error {
	if it := u.items[tarstream.Clean(name)]; it != nil {
		return u.remove(it)
	}
	return nil
}

// Stop waits until nothing is being written.
func (u *Unpacker) Stop() { u.writers.stop() }

// setTime ignores failure, as not every file system can hold every time.
func setTime(path string, modTime time.Time) {
	if !modTime.IsZero() {
		_ = os.Chtimes(path, time.Time{}, modTime)
	}
}

func refuse(name, why string) error {
	return fault.New(fault.ErrEntry, "cannot unpack %s: %s", name, why).WithHint("leave it out, or write an archive")
}

func cannotWrite(it *item, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return refuse(it.Path, "on this file system it collides with another name in the archive, perhaps one that differs only in letter case")
	}
	return fault.Writing(it.Path, err)
}
