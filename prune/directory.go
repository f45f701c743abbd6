package prune

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A directorySource is a tree on disk, as the entries that tar would make of it.
type directorySource struct {
	entries []archive.DiskEntry
	receipt *install.Receipt // nil unless it is an install
}

func openDirectory(ctx context.Context, j *job, dir string) (*input, error) {
	if j.sha256 != "" || j.opts.Index != "" && !isShelf(j.opts.Index) {
		return nil, fault.Usage("--sha256 and --index need an archive, and %s is a directory", dir).WithHint("leave them out")
	}
	root := findRoot(j, dir)
	if _, err := os.Stat(filepath.Join(root, install.JournalPath)); err == nil {
		return nil, fault.Unfit("an update of %s was interrupted", root).WithHint(`"rocm-prune upgrade" completes it`)
	}
	files, err := tree.Read(root)
	if err != nil {
		return nil, err
	}
	if len(files.Special) > 0 {
		j.warn("devices, FIFOs and sockets are left out: " + text.List(files.Special, 5))
	}
	d := &directorySource{entries: listDirectory(files, j.opts.OutputFile+j.opts.Directory)}
	in := &input{name: dir, directory: d}
	if d.receipt, err = install.LoadReceipt(root, install.ReceiptPath); err != nil {
		j.warn(err.Error())
	}
	if d.receipt == nil {
		return in, nil
	}
	in.version = d.receipt.Version
	return in, checkIntact(ctx, j, root, d.receipt)
}

// findRoot returns the directory that the links of an /opt/rocm lead into, and names what
// that leaves out.
func findRoot(j *job, dir string) string {
	root := tree.RealRoot(dir)
	if root == dir {
		return dir
	}
	j.note(fmt.Sprintf("the links of %s lead into %s, so that is read", dir, root))
	var others []string
	entries, _ := os.ReadDir(dir) // RealRoot has looked into it
	for _, entry := range entries {
		own := osfile.Use{Path: filepath.Join(dir, entry.Name())}
		if !own.IsSame(osfile.Use{Path: root}) && !own.IsSame(osfile.Use{Path: filepath.Join(root, entry.Name())}) {
			others = append(others, entry.Name())
		}
	}
	if len(others) > 0 {
		j.warn(fmt.Sprintf("%s also has %s, which is left out", dir, text.List(others, 5)))
	}
	return root
}

// checkIntact refuses an install that has lost or changed a file which the run would keep.
// The copy would get a receipt that passes the damage off as sound.
func checkIntact(ctx context.Context, j *job, dir string, receipt *install.Receipt) error {
	var kept install.Receipt
	var names []string
	for name, f := range installedFiles(j.rules, receipt) {
		if j.filter.Judge(name).Keep {
			kept.Files, names = append(kept.Files, f), append(names, name)
		}
	}
	differences, err := kept.Differences(ctx, dir)
	if err != nil {
		return err
	}
	for i, difference := range differences {
		if difference != nil && !errors.Is(difference, install.ErrMode) {
			return fault.Unfit("%s is not as it was installed: %s %w", dir, kept.Files[i].Path, difference).
				WithHint(`"rocm-prune upgrade" mends it; if the change is yours, add --drop %s, or delete %s`, text.GlobWord(names[i]), filepath.Join(dir, install.ReceiptPath))
		}
	}
	return nil
}

// handDown adds to the recipe of a copy what is known of the install that it is made from.
func (d *directorySource) handDown(recipe *install.Recipe) {
	if d.receipt != nil {
		recipe.Unverified = d.receipt.Unverified
		recipe.Dropped, recipe.LeftOut = slices.Concat(d.receipt.Dropped, recipe.Dropped), slices.Concat(d.receipt.LeftOut, recipe.LeftOut)
	}
}

func listDirectory(files *tree.Tree, output string) (entries []archive.DiskEntry) {
	firstNames := map[tree.FileID]string{}
	for _, name := range files.NamesWithout(output) {
		node := files.At(name)
		e := archive.DiskEntry{Path: node.Disk}
		e.Name, e.Mode, e.ModTime = "./"+name, node.Mode, node.ModTime
		switch {
		case node.IsDir:
			e.Kind = archive.Directory
		case node.Link != "":
			e.Kind, e.Link = archive.Symlink, node.Link
		case !node.HasOtherNames():
			e.Size = node.Size
		case firstNames[node.FileID()] != "":
			e.Kind, e.Link = archive.HardLink, firstNames[node.FileID()]
		default:
			e.Size, firstNames[node.FileID()] = node.Size, e.Name
		}
		entries = append(entries, e)
	}
	return entries
}
