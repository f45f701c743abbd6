package install

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Proof looks at the staged files, which locate finds, and may refuse them.
type Proof func(next *Receipt, locate func(name string) string) error

// Commit makes the staged tree the install, if it passes prove, which may be nil.
func (in *Install) Commit(ctx context.Context, origin Origin, prove Proof) (archive.Result, error) {
	result, err := in.Stage.Commit()
	if err != nil {
		return result, err
	}
	origin.Options.Merge = in.Merge
	next := &Receipt{Origin: origin, Files: listFiles(result.Files)}
	return result, fault.Writing(in.Dir, in.commit(ctx, next, prove))
}

func (in *Install) commit(ctx context.Context, next *Receipt, prove Proof) error {
	for _, f := range next.Files {
		if f.Type == Directory && f.Mode&0o700 != 0o700 {
			_ = os.Chmod(in.staged(string(f.Path)), f.Mode|0o700) // until its files have moved
		}
	}
	if in.StripWrapper {
		if err := in.hoist(next); err != nil {
			return err
		}
	}
	if err := in.dropStagedReceipt(next); err != nil {
		return err
	}
	if prove != nil {
		if err := prove(next, in.staged); err != nil {
			return err
		}
	}
	if in.existed {
		return in.commitInto(ctx, next)
	}
	return in.commitWhole(next)
}

func listFiles(unpacked []archive.Unpacked) []File {
	types := map[archive.Kind]Type{archive.File: Regular, archive.Directory: Directory, archive.Symlink: Symlink}
	files := make([]File, len(unpacked))
	for i, f := range unpacked {
		files[i] = File{Name(f.Path), types[f.Kind], f.Mode, f.Size, f.CRC32, Name(f.Link)}
	}
	return files
}

// hoist replaces the stage with the wrapper directory in it, if that is all it holds.
func (in *Install) hoist(next *Receipt) error {
	if len(next.Files) == 0 || next.Files[0].Type != Directory || !rules.IsWrapper(string(next.Files[0].Path)) {
		return nil
	}
	wrapper, inside := string(next.Files[0].Path), next.Files[1:]
	if slices.ContainsFunc(inside, func(f File) bool { return !strings.HasPrefix(string(f.Path), wrapper+"/") }) {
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
func (in *Install) dropStagedReceipt(next *Receipt) error {
	count := len(next.Files)
	next.Files = slices.DeleteFunc(next.Files, func(f File) bool {
		top, _, _ := strings.Cut(string(f.Path), "/")
		return strings.EqualFold(top, OwnDir)
	})
	if len(next.Files) == count {
		return nil
	}
	in.Warn("the archive's own " + OwnDir + " was left out: this install has its own receipt")
	entries, err := os.ReadDir(in.staged(""))
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), OwnDir) {
			err = errors.Join(err, os.RemoveAll(in.staged(entry.Name())))
		}
	}
	return err
}

func (in *Install) staged(name string) string {
	return filepath.Join(in.workspace.Path(stageName), filepath.FromSlash(name))
}

// commitWhole makes a directory that did not exist.
func (in *Install) commitWhole(next *Receipt) error {
	if err := os.Mkdir(in.staged(OwnDir), 0o777); err != nil {
		return err
	}
	if err := writeReceipt(in.staged(ReceiptPath), next); err != nil {
		return err
	}
	for _, f := range slices.Backward(next.Files) { // inner ones first, while they can be reached
		if f.Type == Directory && f.Mode&0o700 != 0o700 {
			_ = os.Chmod(in.staged(string(f.Path)), f.Mode) // not every file system has modes
		}
	}
	err := os.Rename(in.staged(""), in.path)
	if errors.Is(err, fs.ErrExist) {
		return fault.Failed("%s was created by something else during the run", in.Dir).WithHint("run again")
	}
	return err
}

// commitInto changes a directory that exists.
func (in *Install) commitInto(ctx context.Context, next *Receipt) error {
	plan, err := in.planSwitch(ctx, next, in.Merge)
	if err != nil {
		return err
	}
	in.settleFiles(next, plan)
	draft := in.workspace.Path(journalName + ".draft")
	if err := writeReceipt(draft, next); err != nil {
		return err
	}
	if plan.replaces {
		// What is about to go is safe on disk, so its successor must be too.
		if err := syncTree(in.workspace.Path("")); err != nil {
			return err
		}
	}
	if err := os.Rename(draft, in.workspace.Path(journalName)); err != nil {
		return err
	}
	return in.switchTo(next, plan, true)
}

func writeReceipt(path string, r *Receipt) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	return cmp.Or(r.Encode(f), f.Close())
}
