package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// listDirectory reads a tree on disk as the entries that tar would make of it.
func (t *Tarball) listDirectory(ctx context.Context, opts Options) error {
	warn := opts.Query.Warn
	root := findRoot(t.Name, opts.Note, warn)
	if _, err := os.Stat(filepath.Join(root, install.JournalPath)); err == nil {
		return fault.Unfit("an update of %s was interrupted", root).WithHint("%s completes it", text.Command("install", root))
	}
	files, err := tree.Read(root)
	if err != nil {
		return err
	}
	if len(files.Special) > 0 {
		warn("devices, FIFOs and sockets are left out: " + text.List(files.Special, 5))
	}
	t.Entries = entriesOf(files, opts.Output)
	if t.Receipt, err = install.LoadReceipt(root, install.ReceiptPath); err != nil {
		warn(err.Error())
	}
	if t.Receipt == nil {
		return nil
	}
	t.Version = t.Receipt.Version
	return checkIntact(ctx, opts, root, t.Receipt)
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

// checkIntact refuses a source install in which a file that the run would keep
// is missing or modified. Otherwise the copy's receipt would record the damaged
// file as correct.
func checkIntact(ctx context.Context, opts Options, dir string, receipt *install.Receipt) error {
	var kept []install.File
	var names []string
	for name, f := range receipt.FromRoot(opts.Query.Rules) {
		if opts.Filter.Judge(name).Keep {
			kept, names = append(kept, f), append(names, name)
		}
	}
	differences, err := install.CompareAll(ctx, kept, install.Content, func(name string) *tree.Node { return &tree.Node{Disk: filepath.Join(dir, name)} })
	if err != nil {
		return err
	}
	for i, difference := range differences {
		if difference != nil && !errors.Is(difference, install.ErrMode) {
			return fault.Unfit("%s is not as it was installed: %s %w", dir, kept[i].Path, difference).
				WithHint("%s repairs it; if the change is yours, add --drop %s, or delete %s",
					text.Command("install", dir), text.GlobWord(names[i]), filepath.Join(dir, install.ReceiptPath))
		}
	}
	return nil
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
