package install

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/internal/rules"
)

// Commit makes the staged tree the install.
func (in *Install) Commit(origin receipt.Origin) error {
	files, err := in.Finish()
	if err != nil {
		return err
	}
	if len(files) == 0 && in.old != nil && len(in.old.Files) > 0 {
		return fault.Unfit("the result is empty, and would replace the install in %s", in.Dir).
			WithHint("check the input: an unfinished download can be all zeros")
	}
	origin.Options.Merge = in.Merge
	next := &receipt.Receipt{Origin: origin, Files: files}
	next.Sort()
	if in.StripWrapper {
		err = in.hoist(next)
	}
	if err == nil {
		err = in.dropStagedReceipt(next)
	}
	switch {
	case err != nil:
	case in.existed:
		err = in.commitInto(next)
	default:
		err = in.commitWhole(next)
	}
	return fault.Writing(in.Dir, err)
}

// hoist replaces the stage with the wrapper directory in it, if that is all it holds.
func (in *Install) hoist(next *receipt.Receipt) error {
	if len(next.Files) == 0 || next.Files[0].Type != receipt.Directory || !rules.IsWrapper(string(next.Files[0].Path)) {
		return nil
	}
	wrapper, inside := string(next.Files[0].Path), next.Files[1:]
	if slices.ContainsFunc(inside, func(f receipt.File) bool { return !strings.HasPrefix(string(f.Path), wrapper+"/") }) {
		return nil
	}
	for i := range inside {
		inside[i].Path = inside[i].Path[len(wrapper)+1:]
	}
	next.Files = inside
	staged, outer := in.workspace.Path(stageName), in.workspace.Path("wrapper")
	if err := os.Rename(staged, outer); err != nil {
		return err
	}
	return os.Rename(filepath.Join(outer, wrapper), staged)
}

// dropStagedReceipt removes a receipt that came with the archive. It is of
// another tree, and would pass for ours.
func (in *Install) dropStagedReceipt(next *receipt.Receipt) error {
	count := len(next.Files)
	next.Files = slices.DeleteFunc(next.Files, func(f receipt.File) bool {
		top, _, _ := strings.Cut(string(f.Path), "/")
		return strings.EqualFold(top, receipt.Dir)
	})
	if len(next.Files) == count {
		return nil
	}
	in.Warn("the archive's own " + receipt.Dir + " was left out: this install has its own receipt")
	entries, err := os.ReadDir(in.staged(""))
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), receipt.Dir) {
			err = errors.Join(err, os.RemoveAll(in.staged(entry.Name())))
		}
	}
	return err
}

func (in *Install) staged(name string) string {
	return filepath.Join(in.workspace.Path(stageName), filepath.FromSlash(name))
}

// commitWhole makes a directory that did not exist.
func (in *Install) commitWhole(next *receipt.Receipt) error {
	if err := os.Mkdir(in.staged(receipt.Dir), 0o777); err != nil {
		return err
	}
	if err := writeReceipt(in.staged(receipt.Path), next); err != nil {
		return err
	}
	setModes(next, in.staged)
	err := os.Rename(in.staged(""), in.path)
	if errors.Is(err, fs.ErrExist) {
		return fault.Failed("%s was created by something else during the run", in.Dir).WithHint("run again")
	}
	return err
}

// commitInto changes a directory that exists.
func (in *Install) commitInto(next *receipt.Receipt) error {
	replaces, err := in.plan(next)
	if err != nil {
		return err
	}
	draft := in.workspace.Path(journalName + ".draft")
	if err := writeReceipt(draft, next); err != nil {
		return err
	}
	if replaces {
		// What is about to go is safe on disk, so its successor must be too.
		if err := syncTree(in.workspace.Path("")); err != nil {
			return err
		}
	}
	if err := os.Rename(draft, in.workspace.Path(journalName)); err != nil {
		return err
	}
	return in.switchTo(next)
}

func writeReceipt(path string, r *receipt.Receipt) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	return cmp.Or(r.Encode(f), f.Close())
}

// setModes gives directories their own modes, inner ones first. locate returns
// "" for one that is to be left alone.
func setModes(r *receipt.Receipt, locate func(name string) string) {
	for _, f := range slices.Backward(r.Files) {
		if f.Type == receipt.Directory {
			_ = os.Chmod(locate(string(f.Path)), f.Mode) // not every file system has modes
		}
	}
}
