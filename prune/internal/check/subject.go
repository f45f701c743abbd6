package check

import (
	"os"
	"path/filepath"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Subject is a tree and what is known of its past.
type Subject struct {
	Tree     *tree.Tree
	Root     string           // its absolute path; empty if it is meant to be moved
	Prefix   string           // of ROCm's root in it, with its slash
	Receipt  *install.Receipt // may be nil
	IsBundle bool
	Depth    install.Depth // of the comparison with the receipt
}

// Open reads a directory and its receipt.
func Open(dir string, rs *rules.Rules) (*Subject, error) {
	t, err := tree.Read(dir)
	if err != nil {
		return nil, err
	}
	if dir, err = osfile.Absolute(dir); err != nil {
		return nil, err
	}
	s := &Subject{Tree: t}
	root := rs.NewRoot()
	for _, name := range t.Names() {
		root.See(name)
	}
	s.Prefix = root.Prefix()
	if _, err := os.Stat(filepath.Join(dir, install.JournalPath)); err == nil {
		return nil, fault.Unfit("an update of %s was interrupted", dir).WithHint("run the install again, which completes it")
	}
	for _, place := range [][2]string{{s.Prefix, install.BundlePath}, {"", install.ReceiptPath}, {s.Prefix, install.ReceiptPath}} {
		if s.Receipt, err = install.LoadReceipt(filepath.Join(dir, place[0]), place[1]); err != nil {
			return nil, fault.Unfit("%w", err).WithHint("install or bundle it again")
		}
		if s.Receipt != nil {
			for i := range s.Receipt.Files {
				s.Receipt.Files[i].Path = install.Name(place[0]) + s.Receipt.Files[i].Path
			}
			s.IsBundle = place[1] == install.BundlePath
			break
		}
	}
	if !s.IsBundle {
		s.Root = filepath.ToSlash(dir)
	}
	return s, nil
}
