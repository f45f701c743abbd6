package unpack

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// link creates the item as a hard link to target, or as a copy where hard links
// are not allowed.
func (u *Unpacker) link(it, target *item) error {
	name := it.Path
	if target == nil || target.Kind == tarstream.Directory {
		return refuse(name, "it is a hard link to a file that the archive does not have")
	}
	if err := u.writers.wait(); err != nil {
		return err
	}
	if target.linkGroup == 0 && target.Kind != tarstream.Symlink {
		u.linkGroups++
		target.linkGroup = u.linkGroups
	}
	*it = *target
	it.Path = name
	if it.Kind == tarstream.Symlink || it.IsAdopted {
		return nil
	}
	if os.Link(u.disk(target.Path), u.disk(name)) == nil {
		return nil
	}
	it.linkGroup = 0
	_, err := osfile.Copy(u.disk(target.Path), u.disk(name), it.Mode, it.ModTime)
	return cannotWrite(it, err)
}

// makeSymlinks makes all symlinks. Where the system does not allow them, as
// Windows does not for most users, each becomes a copy of what it names.
func (u *Unpacker) makeSymlinks() error {
	var links []string
	for _, it := range u.order {
		if it.Kind == tarstream.Symlink && !it.isRemoved {
			links = append(links, it.Path)
		}
	}
	slices.Sort(links)
	var asArchived *layout // made before the first copy changes the items
	for _, name := range links {
		it := u.items[name]
		if it == nil || it.Kind != tarstream.Symlink {
			continue
		}
		err := u.symlink(filepath.FromSlash(it.Link), u.disk(name))
		if _, missing := os.Lstat(u.disk(name)); isNotAllowed(err) || err == nil && missing != nil {
			if asArchived == nil {
				asArchived = newLayout(u.items)
			}
			u.forget(it)
			err = u.copyTree(asArchived, name, name, nil)
		}
		if err != nil {
			return cannotWrite(it, err)
		}
	}
	return nil
}

func isNotAllowed(err error) bool {
	const windowsNoPrivilege, windowsInvalidFunction = syscall.Errno(1314), syscall.Errno(1)
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) ||
		errors.Is(err, windowsNoPrivilege) || errors.Is(err, windowsInvalidFunction)
}

// copyTree makes name a copy of the file or directory that from resolves to.
// inside lists the directories that are being copied, to detect loops.
func (u *Unpacker) copyTree(layout *layout, name, from string, inside []string) error {
	source, found := osfile.Follow(from, func(name string) osfile.Step { return layout.steps[name] })
	if !found || source == "" || slices.Contains(inside, source) || strings.HasPrefix(name, source+"/") {
		u.warn(fmt.Sprintf("%s was not created: symlinks are not allowed here, and it names nothing that can be copied", name))
		return nil
	}
	if len(u.items) >= 2*tarstream.MaxEntries {
		return fault.PastLimit("2 million entries")
	}
	it := new(item)
	if !layout.steps[source].IsDir {
		it.Path = name
		u.add(it)
		return u.link(it, u.items[source])
	}
	*it = *u.items[source]
	it.Path = name
	u.add(it)
	if err := u.makeDirectory(it); err != nil {
		return err
	}
	for _, child := range layout.children[source] {
		if err := u.copyTree(layout, path.Join(name, child), path.Join(source, child), append(inside, source)); err != nil {
			return err
		}
	}
	return nil
}

// A layout is the tree as the archive has it, with its symlinks.
type layout struct {
	steps    map[string]osfile.Step
	children map[string][]string
}

func newLayout(items map[string]*item) *layout {
	l := &layout{map[string]osfile.Step{}, map[string][]string{}}
	for _, name := range slices.Sorted(maps.Keys(items)) {
		l.steps[name] = osfile.Step{Exists: true, IsDir: items[name].Kind == tarstream.Directory, Link: items[name].Link}
		l.children[path.Dir(name)] = append(l.children[path.Dir(name)], path.Base(name))
	}
	return l
}
