// Package unpack writes the entries of a tar into a new, private directory.
//
// No entry can lead it elsewhere: names with .. and absolute ones are refused,
// and symlinks are made last, so there are none on disk to write through.
package unpack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
)

// An Unpacker fills one directory. It must be stopped, finished or not.
type Unpacker struct {
	root    string
	warn    func(string)
	items   map[string]*item
	writers *writers
	symlink func(target, link string) error
}

// An item is an entry that has been unpacked, or for a symlink, will be.
type item struct {
	receipt.File
	modTime time.Time
	holds   bool // a directory has something in it, if only a symlink to come
}

// New returns an Unpacker for the empty directory root.
func New(root string, threads int, warn func(string)) *Unpacker {
	return &Unpacker{root: root, warn: warn, items: map[string]*item{}, writers: newWriters(threads), symlink: os.Symlink}
}

func (u *Unpacker) disk(name string) string {
	return u.root + string(filepath.Separator) + filepath.FromSlash(name)
}

// Put unpacks an entry. A file may still be on its way to disk afterwards.
func (u *Unpacker) Put(e *tarstream.Entry, body *tarstream.Body) error {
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
		return nil // GNU tar's way to store a name that it was given twice
	}
	if problem := nameProblem(name); problem != "" {
		return refuse(name, problem)
	}
	if err := u.makeParents(name); err != nil {
		return err
	}
	it := &item{File: receipt.File{Path: receipt.Name(name), Mode: e.Mode}, modTime: e.ModTime}
	if old := u.items[name]; old != nil {
		if old.Type == receipt.Directory && e.Kind == tarstream.Directory {
			old.Mode, old.modTime = it.Mode, it.modTime
			return nil
		}
		if err := u.remove(old); err != nil {
			return err
		}
	}
	err := u.create(it, e, body)
	u.items[name] = it
	return err
}

func (u *Unpacker) create(it *item, e *tarstream.Entry, body *tarstream.Body) error {
	switch e.Kind {
	case tarstream.Directory:
		return u.makeDirectory(it)
	case tarstream.Symlink:
		it.Type, it.Mode, it.Link = receipt.Symlink, 0, receipt.Name(e.Link)
		return nil
	case tarstream.HardLink:
		return u.link(it, u.items[tarstream.Clean(e.Link)])
	default:
		it.Type, it.Size = receipt.Regular, e.Size
		return u.writers.write(&file{item: it, path: u.disk(string(it.Path))}, e, body)
	}
}

// makeDirectory leaves the directory writable. Its own mode is set at the very end.
func (u *Unpacker) makeDirectory(it *item) error {
	it.Type = receipt.Directory
	return cannotWrite(it, os.Mkdir(u.disk(string(it.Path)), 0o755))
}

func (u *Unpacker) makeParents(name string) error {
	dir := path.Dir(name)
	switch parent := u.items[dir]; {
	case dir == ".":
		return nil
	case parent == nil:
		if err := u.makeParents(dir); err != nil {
			return err
		}
		if len(u.items) >= 2*tarstream.MaxEntries {
			return tarstream.PastLimit("2 million entries")
		}
		u.items[dir] = &item{File: receipt.File{Path: receipt.Name(dir), Mode: 0o755}, holds: true}
		return u.makeDirectory(u.items[dir])
	case parent.Type == receipt.Symlink:
		return refuse(name, "it would be written through the symlink "+dir)
	case parent.Type != receipt.Directory:
		return refuse(name, dir+" is a file, not a directory")
	default:
		parent.holds = true
	}
	return nil
}

// remove makes way for a later entry of the same name.
func (u *Unpacker) remove(old *item) error {
	name := string(old.Path)
	delete(u.items, name)
	if old.Type == receipt.Symlink {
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

// Finish completes the tree, but for the modes of its directories, and lists it.
func (u *Unpacker) Finish() ([]receipt.File, error) {
	if err := u.writers.wait(); err != nil {
		return nil, err
	}
	if err := u.makeSymlinks(); err != nil {
		return nil, err
	}
	files := make([]receipt.File, 0, len(u.items))
	for name, it := range u.items {
		if it.Type == receipt.Directory {
			setTime(u.disk(name), it.modTime)
		}
		files = append(files, it.File)
	}
	return files, nil
}

// Retract takes back a symlink.
func (u *Unpacker) Retract(name string) {
	name = tarstream.Clean(name)
	if it := u.items[name]; it != nil && it.Type == receipt.Symlink { // a later entry may have its name
		delete(u.items, name)
	}
}

// Stop waits until nothing is being written.
func (u *Unpacker) Stop() { u.writers.stop() }

// setTime ignores failure, as not every file system can hold every time.
func setTime(path string, modTime time.Time) { _ = os.Chtimes(path, time.Time{}, modTime) }

func refuse(name, why string) error {
	return fault.Failed("cannot unpack %s: %s", name, why).
		WithHint("leave it out with --drop, or write an archive with -o")
}

func cannotWrite(it *item, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return refuse(string(it.Path), "this file system takes it for another name in the archive, perhaps one in another letter case")
	}
	return fault.Writing(string(it.Path), err)
}
