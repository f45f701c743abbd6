package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A directory is the content of an Input that is a tree on disk.
type directory []archive.DiskEntry

func (directory) open(context.Context) (archive.Source, error) { return nil, nil }
func (directory) close()                                       {}

func (d directory) read(ctx context.Context, opts archive.ReadOptions) (*archive.Reader, error) {
	return archive.NewListReader(ctx, d, opts)
}

// directoryInput lists a tree on disk as the entries that tar would make of it.
func directoryInput(ctx context.Context, dir string, opts Options) (*Input, error) {
	root := dir
	if !opts.NoRootLookup {
		root = findRoot(dir, opts.Note, opts.Warn)
	}
	version, err := opts.VetDirectory(ctx, root)
	if err != nil {
		return nil, err
	}
	files, err := tree.Read(root)
	if err != nil {
		return nil, err
	}
	if len(files.Special) > 0 {
		opts.Warn("devices, FIFOs and sockets are skipped: " + text.List(files.Special, 5))
	}
	entries := directory(entriesOf(files, opts.Output))
	return &Input{Kind: Directory, Name: dir, Version: version, Root: root, content: entries}, nil
}

// findRoot returns the real root of a directory like /opt/rocm, whose entries
// are symlinks into a versioned directory. It warns about entries of dir that
// are outside that root.
func findRoot(dir string, note, warn func(string)) string {
	root := tree.RealRoot(dir)
	if root == dir {
		return dir
	}
	note(fmt.Sprintf("the links of %s lead into %s, which is read instead", dir, root))
	var others []string
	entries, _ := os.ReadDir(dir) // RealRoot has just read dir
	for _, entry := range entries {
		own := osfile.Use{Path: filepath.Join(dir, entry.Name())}
		if !own.IsSame(osfile.Use{Path: root}) && !own.IsSame(osfile.Use{Path: filepath.Join(root, entry.Name())}) {
			others = append(others, entry.Name())
		}
	}
	if len(others) > 0 {
		warn(fmt.Sprintf("%s also has %s, which is left out", dir, text.List(others, 5)))
	}
	return root
}

func entriesOf(files *tree.Tree, output string) (entries []archive.DiskEntry) {
	firstNames := map[osfile.FileID]string{}
	for _, name := range files.NamesWithout(output) {
		node := files.At(name)
		e := archive.DiskEntry{Path: node.Disk}
		e.Name, e.Mode, e.ModTime = "./"+name, node.Mode, node.ModTime
		switch status, _ := osfile.Lstat(node.Disk); { // a vanished file is reported when it is read
		case node.IsDir:
			e.Kind = archive.Directory
		case node.Link != "":
			e.Kind, e.Link = archive.Symlink, node.Link
		case status.Names <= 1:
			e.Size = node.Size
		case firstNames[status.ID] != "":
			e.Kind, e.Link = archive.HardLink, firstNames[status.ID]
		default:
			e.Size, firstNames[status.ID] = node.Size, e.Name
		}
		entries = append(entries, e)
	}
	return entries
}
