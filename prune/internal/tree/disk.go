package tree

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// Read lists a directory. Devices, FIFOs and sockets are left out, and so are the folders
// that rocm-prune keeps for itself: receipts, saved files and stages are no part of a tree.
func Read(dir string) (*Tree, error) {
	root, err := filepath.EvalSymlinks(dir)
	if info, _ := os.Stat(root); err == nil && (info == nil || !info.IsDir()) {
		return nil, fault.Usage("%s is not a directory", dir).WithHint("if it is an archive, unpack it first")
	}
	if err != nil {
		return nil, fault.Usage("cannot open the directory %s: %w", dir, fault.Bare(err)).WithHint("check the path")
	}
	t := New()
	return t, t.readDir(root, "")
}

// readDir adds everything below a directory. It stats the entries in parallel, since stat takes
// most of the time in a tree of small files.
func (t *Tree) readDir(disk, dir string) error {
	entries, err := os.ReadDir(disk)
	if err != nil {
		return cannotRead(disk, err)
	}
	const batchSize = 32
	nodes := make([]*Node, len(entries))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for first := 0; first < len(entries); first += batchSize {
		group.Go(func() (err error) {
			for i := first; i < min(first+batchSize, len(entries)); i++ {
				file := filepath.Join(disk, entries[i].Name())
				if nodes[i], err = Stat(file, entries[i].Info); err != nil {
					return cannotRead(file, err)
				}
			}
			return nil
		})
	}
	err = group.Wait()
	for i := 0; i < len(entries) && err == nil; i++ {
		switch name, node := path.Join(dir, entries[i].Name()), nodes[i]; {
		case len(t.nodes) > MaxEntries:
			return fault.PastLimit("2 million entries")
		case node == nil:
			t.Special = append(t.Special, name)
		case !node.IsDir:
			t.Add(name, node)
		case !osfile.IsOwn(entries[i].Name()):
			t.Add(name, node)
			err = t.readDir(node.Disk, name)
		}
	}
	return err
}

// NamesWithout is like Names for a tree read from disk, but omits the file or directory output and
// everything below it. That is the result of an earlier run, which this run will replace.
func (t *Tree) NamesWithout(output string) []string {
	earlier, _ := os.Stat(output) // nil if there is none
	var skipped []string
	return slices.DeleteFunc(t.Names(), func(name string) bool {
		if earlier != nil && os.SameFile(earlier, t.At(name).Info) {
			skipped = append(skipped, name+"/")
		}
		return slices.ContainsFunc(skipped, func(prefix string) bool { return strings.HasPrefix(name+"/", prefix) })
	})
}

// RealRoot returns where the ROCm tree of dir really is. AMD's packages make /opt/rocm/lib
// and /opt/rocm/bin links into /opt/rocm/core-X.Y, and the libraries look for their packs
// from there.
func RealRoot(dir string) string {
	root := ""
	for _, name := range []string{"lib", "bin"} {
		target, err := filepath.EvalSymlinks(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		if filepath.Base(target) != name || root != "" && root != filepath.Dir(target) {
			return dir
		}
		root = filepath.Dir(target)
	}
	if root == "" || (osfile.Use{Path: root}).IsSame(osfile.Use{Path: dir}) {
		return dir
	}
	return root
}

// Stat returns the node of a path on disk, or nil for a special file.
func Stat(disk string, stat func() (fs.FileInfo, error)) (*Node, error) {
	info, err := stat()
	if err != nil {
		return nil, err
	}
	node := &Node{IsDir: info.IsDir(), Mode: info.Mode().Perm(), ModTime: info.ModTime(), Disk: disk, Info: info}
	switch {
	case info.Mode().IsRegular():
		node.Size = info.Size()
	case info.Mode()&fs.ModeSymlink != 0:
		node.Link, err = os.Readlink(disk)
		node.Link = filepath.ToSlash(node.Link)
	case !info.IsDir():
		return nil, nil
	}
	return node, err
}

func cannotRead(disk string, err error) error {
	return fault.Failed("cannot read %s: %w", disk, fault.Bare(err)).WithHint("check its permissions")
}
