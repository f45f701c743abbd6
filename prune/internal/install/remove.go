package install

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// Latest returns the receipt of the install in dir. If an update was cut off, that is
// the one which the next run will complete.
func Latest(dir string) (r *Receipt, interrupted bool, err error) {
	for _, name := range []string{JournalPath, ReceiptPath} {
		if r, err = LoadReceipt(dir, name); err != nil {
			return nil, false, fault.Failed("%w", err).WithHint("install again with --merge")
		}
		if r != nil {
			return r, name == JournalPath, nil
		}
	}
	return nil, false, fault.Usage("%s is not an install of rocm-prune: it has no receipt", dir).WithHint("name the directory that was given to -C")
}

// A Removal is what [Remove] did.
type Removal struct {
	Removed []File
	Changed []string // files of the install that stay, since they are no longer as they were
	Foreign []string // what stays because it was never part of it
}

// Remove deletes what the receipt in dir lists and is unchanged. The receipt goes
// last, so a run that was killed can be repeated.
func Remove(ctx context.Context, dir string, warn func(string)) (*Removal, error) {
	absolute, err := osfile.Absolute(dir)
	if err != nil {
		return nil, fault.Usage("cannot open the directory %s: %w", dir, fault.Bare(err)).WithHint("check the path")
	}
	in := &Install{Options: Options{Dir: dir, Warn: warn}, path: absolute}
	if _, _, err := Latest(dir); err != nil && !in.holdsOnlyAWorkspace() {
		return nil, err
	}
	removal, err := in.remove(ctx)
	in.Close()
	if err != nil {
		return nil, fault.Writing(dir, err)
	}
	_ = syscall.Rmdir(in.path) // it stays if it holds something, or is a link
	return removal, nil
}

// holdsOnlyAWorkspace recognises what is left if a removal is killed at its very end.
func (in *Install) holdsOnlyAWorkspace() bool {
	top, _ := os.ReadDir(in.path)
	own, _ := os.ReadDir(in.disk(OwnDir))
	return len(top) == 1 && top[0].Name() == OwnDir && !slices.ContainsFunc(own, func(e fs.DirEntry) bool { return e.Name() != "work" })
}

func (in *Install) remove(ctx context.Context) (*Removal, error) {
	if err := in.claimInside(); err != nil {
		return nil, err
	}
	if err := in.recoverReceipt(ctx); err != nil || in.old == nil {
		return new(Removal), err
	}
	dirs := newRealDirectories(in.disk)
	differences, err := CompareAll(ctx, in.old.Files, Content, dirs.place)
	if err != nil {
		return nil, err
	}
	for i, f := range in.old.Files {
		if f.Type == Directory && differences[i] == nil {
			in.makeWritable(string(f.Path))
		}
	}
	removal := new(Removal)
	for i, f := range slices.Backward(in.old.Files) {
		name := string(f.Path)
		switch difference := differences[i]; {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(difference, ErrMissing):
		case difference != nil:
			removal.Changed = append(removal.Changed, name)
		case f.Type == Directory:
			if syscall.Rmdir(in.disk(name)) != nil { // the user has files in it
				_ = os.Chmod(in.disk(name), f.Mode)
			}
		default:
			if err := os.Remove(in.disk(name)); err != nil {
				return nil, fault.Failed("cannot remove %s: %w", filepath.Join(in.Dir, name), fault.Bare(err)).
					WithHint("mend that, as by making its folder yours, and run remove again")
			}
			removal.Removed = append(removal.Removed, f)
		}
	}
	slices.Reverse(removal.Changed)
	removal.Foreign = in.listForeign("")
	return removal, os.Remove(in.disk(ReceiptPath))
}

func (in *Install) makeWritable(dir string) {
	if info, err := os.Lstat(in.disk(dir)); err == nil && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(in.disk(dir), info.Mode()|0o700) // if it mattered, removing fails
	}
}

// listForeign returns the topmost paths in a directory that the receipt lacks.
func (in *Install) listForeign(dir string) (names []string) {
	entries, _ := os.ReadDir(in.disk(dir)) // what cannot be read has not been touched either
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case name == ReceiptPath, name == path.Dir(JournalPath):
		case entry.IsDir() && (name == OwnDir || in.old.Find(name) != nil):
			names = append(names, in.listForeign(name)...)
		case in.old.Find(name) == nil:
			names = append(names, name)
		}
	}
	return names
}
