package bundle

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// An unpacked compares a bundle on disk with its list. CI upload steps lose file modes and empty
// directories, and turn symlinks into copies. The comparison undoes that damage where it can.
type unpacked struct {
	list   *receipt.Receipt
	listed *tree.Tree // the tree that the list describes, without content
	found  *tree.Tree
	names  []string // the paths in found, without the list itself and an earlier output

	asListed *tree.Tree     // found, with modes, symlinks and empty directories restored
	lost     []receipt.File // listed files that are missing on disk
}

func newUnpacked(old *check.Subject, output string) *unpacked {
	u := &unpacked{list: old.Receipt, listed: tree.New(), found: old.Tree, asListed: tree.New()}
	for _, f := range u.list.Files {
		u.listed.Add(string(f.Path), &tree.Node{IsDir: f.Type == receipt.Directory, Link: string(f.Link)})
	}
	u.names = slices.DeleteFunc(old.Tree.NamesWithout(output), func(name string) bool {
		return name == receipt.BundlePath
	})
	return u
}

// listedInOutput returns a listed file that lies at or below the output path, or "". Writing the
// output would destroy that file.
func (u *unpacked) listedInOutput() string {
	isTaken := map[string]bool{}
	for _, name := range u.names {
		isTaken[name] = true
	}
	for _, f := range u.list.Files {
		name := string(f.Path)
		if f.Type != receipt.Directory && name != receipt.BundlePath && u.found.At(name) != nil && !isTaken[name] {
			return name
		}
	}
	return ""
}

// compare fills asListed and lost, and returns the other differences from the list.
func (u *unpacked) compare(ctx context.Context) (differences []Difference, err error) {
	results, err := receipt.CompareAll(ctx, u.list.Files, receipt.Content, u.found.At)
	if err != nil {
		return nil, err
	}
	restored := map[string]bool{} // paths at or below a copy that has been turned back into a symlink
	for i, f := range u.list.Files {
		name := string(f.Path)
		node := u.found.At(name)
		var what DifferenceKind
		switch {
		case f.Type == receipt.Directory && (node == nil || node.IsDir):
		case node == nil, f.Type == receipt.Regular && node.IsDir:
			u.lost = append(u.lost, f)
		case f.Type == receipt.Symlink && node.Link == "" && (u.isPlainCopy(name) || holdsOnly(node, string(f.Link))):
			what = DifferenceRelinked
			u.asListed.Add(name, &tree.Node{Link: string(f.Link)})
			for _, below := range u.namesBelow(name) {
				restored[below] = true
			}
		case f.Type == receipt.Symlink && node.Link == "":
			what = DifferenceCopy
		case errors.Is(results[i], receipt.ErrMode):
			what = DifferenceMode
		case results[i] != nil:
			what = DifferenceChanged
		}
		if what != "" {
			differences = append(differences, Difference{name, what})
		}
	}
	for _, name := range u.names {
		if restored[name] {
			continue
		}
		node := u.withListedMode(name)
		u.asListed.Add(name, node)
		if _, listed := u.listed.Resolve(name); listed == nil && !node.IsDir {
			differences = append(differences, Difference{name, DifferenceAdded})
		}
	}
	u.restoreEmptyDirectories()
	return differences, nil
}

// withListedMode returns the node of a path on disk, with the mode that the list records for it,
// if any.
func (u *unpacked) withListedMode(name string) *tree.Node {
	node := *u.found.At(name)
	original, _ := u.listed.Resolve(name)
	if f := u.list.Find(original); f != nil {
		node.Mode = f.Mode
	}
	return &node
}

func (u *unpacked) restoreEmptyDirectories() {
	for _, f := range u.list.Files {
		name := string(f.Path)
		if f.Type == receipt.Directory && u.asListed.At(name) == nil && len(u.listed.Children(name)) == 0 {
			u.asListed.Add(name, &tree.Node{IsDir: true})
		}
	}
}

// namesBelow returns a path that was found, and all below it.
func (u *unpacked) namesBelow(name string) []string {
	names := []string{name}
	first, _ := slices.BinarySearch(u.names, name+"/")
	for _, below := range u.names[first:] {
		if !strings.HasPrefix(below, name+"/") {
			break
		}
		names = append(names, below)
	}
	return names
}

// isPlainCopy reports whether the file or directory that has replaced a listed symlink is an
// unchanged copy of the symlink's target.
func (u *unpacked) isPlainCopy(link string) bool {
	return !slices.ContainsFunc(u.namesBelow(link), func(name string) bool {
		original, listed := u.listed.Resolve(name)
		copied := u.found.At(name)
		return listed == nil || listed.IsDir != copied.IsDir || copied.IsFile() && !haveSameContent(copied, u.found.At(original))
	})
}

// holdsOnly reports whether a file contains just a symlink's target as text. Git on Windows and
// some unzip programs turn symlinks into such files.
func holdsOnly(node *tree.Node, target string) bool {
	if !node.IsFile() || node.Size > int64(len(target+"\r\n")) {
		return false
	}
	content, _ := os.ReadFile(node.Disk) // an unreadable file is no link
	return strings.TrimRight(string(content), "\r\n") == target
}

func haveSameContent(a, b *tree.Node) bool {
	if !b.IsFile() || a.Size != b.Size {
		return false
	}
	digest := digestOf(a.Disk)
	return digest != "" && digest == digestOf(b.Disk)
}

// digestOf returns "" for a file that cannot be read, which writing the bundle reports.
func digestOf(disk string) string {
	f, err := os.Open(disk)
	if err != nil {
		return ""
	}
	defer f.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, f); err != nil {
		return ""
	}
	return string(sum.Sum(nil))
}
