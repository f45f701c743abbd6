package unpack

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/tree"
)

// link makes it a second name of target, or a copy where that is not allowed.
func (u *Unpacker) link(it, target *item) error {
	name := it.Path
	if target == nil || target.Type == receipt.Directory {
		return refuse(string(name), "it is a hard link to a file that the archive does not have")
	}
	if err := u.writers.wait(); err != nil {
		return err
	}
	*it = *target
	it.Path = name
	if it.Type == receipt.Symlink || os.Link(u.disk(string(target.Path)), u.disk(string(name))) == nil {
		return nil
	}
	return cannotWrite(it, u.copyFile(it, target))
}

func (u *Unpacker) copyFile(it, from *item) (err error) {
	src, err := os.Open(u.disk(string(from.Path)))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, src.Close()) }()
	dst := file{item: it, path: u.disk(string(it.Path))}
	if err = dst.open(); err == nil {
		_, err = io.Copy(dst.out, src)
	}
	return dst.close(err)
}

// makeSymlinks makes all symlinks. Where the system does not allow them, as
// Windows does not for most users, each becomes a copy of what it names.
func (u *Unpacker) makeSymlinks() error {
	names := slices.Sorted(maps.Keys(u.items))
	links := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return u.items[name].Type != receipt.Symlink })
	if len(links) == 0 {
		return nil
	}
	layout := tree.New()
	for _, name := range names {
		it := u.items[name]
		layout.Add(name, &tree.Node{IsDir: it.Type == receipt.Directory, Link: string(it.Link)})
	}
	for _, name := range links {
		it := u.items[name]
		if it == nil || it.Type != receipt.Symlink {
			continue
		}
		err := u.symlink(filepath.FromSlash(string(it.Link)), u.disk(name))
		if _, missing := os.Lstat(u.disk(name)); isNotAllowed(err) || err == nil && missing != nil {
			delete(u.items, name)
			err = u.copyTree(layout, name, name, nil)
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

// copyTree makes name a copy of what from resolves to. inside lists the
// directories that are being copied, so that a loop is seen.
func (u *Unpacker) copyTree(layout *tree.Tree, name, from string, inside []string) error {
	source, node := layout.Resolve(from)
	if node == nil || source == "" || slices.Contains(inside, source) || strings.HasPrefix(name, source+"/") {
		u.warn(fmt.Sprintf("%s was not created: symlinks are not allowed here, and it names nothing that can be copied", name))
		return nil
	}
	if len(u.items) >= 2*tarstream.MaxEntries {
		return tarstream.PastLimit("2 million entries")
	}
	it := new(item)
	if !node.IsDir {
		it.Path, u.items[name] = receipt.Name(name), it
		return u.link(it, u.items[source])
	}
	*it = *u.items[source]
	it.Path, u.items[name] = receipt.Name(name), it
	err := u.makeDirectory(it)
	for _, child := range layout.Children(source) {
		if err == nil {
			err = u.copyTree(layout, path.Join(name, child), path.Join(source, child), append(inside, source))
		}
	}
	return err
}
