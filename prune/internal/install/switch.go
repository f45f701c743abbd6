package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// complete finishes the commit of a run that was killed. The user may have put
// something in its way since.
func (in *Install) complete(next *Receipt) error {
	killed, trial := *in, *next
	killed.Merge = in.Merge || next.Options.Merge
	if _, err := killed.plan(&trial); err != nil {
		return err
	}
	return in.switchTo(next)
}

// switchTo turns the old install into the staged one. It can be killed at any
// point and run again: each step looks at the disk, and the old receipt stays
// until the last.
func (in *Install) switchTo(next *Receipt) error {
	old := in.old
	if old == nil {
		old = new(Receipt)
	}
	dirs := realDirectories{in, map[string]bool{"": true}}
	for _, f := range old.Files {
		if f.Type == Directory && f.Mode&0o700 != 0o700 && dirs.has(string(f.Path)) {
			_ = os.Chmod(in.disk(string(f.Path)), f.Mode|0o700) // if it matters, the next step fails
		}
	}
	err := in.removeStale(old, next, dirs)
	if err == nil {
		err = in.moveIn("")
	}
	if err == nil {
		dirs = realDirectories{in, map[string]bool{"": true}}
		setModes(next, dirs.locate)
		err = os.Rename(in.workspace.Path(journalName), in.disk(ReceiptPath))
	}
	if err != nil {
		return fault.Failed("%s is half updated: %w", in.Dir, err).
			WithHint("mend that, as by closing programs that use it; the next run completes the update")
	}
	in.old = next
	return nil
}

// removeStale removes what the old install had and the new one has not.
func (in *Install) removeStale(old, next *Receipt, dirs realDirectories) error {
	for _, f := range slices.Backward(old.Files) {
		name := string(f.Path)
		successor := next.Find(name)
		if successor != nil && (successor.Type == Directory) == (f.Type == Directory) || !dirs.has(tree.Dir(name)) {
			continue
		}
		switch difference := f.Compare(in.disk(name)); {
		case errors.Is(difference, ErrMissing):
		case errors.Is(difference, ErrChanged):
			if successor == nil {
				in.Warn(fmt.Sprintf("%s is no longer part of the install, but stays because it has been changed", name))
			}
		case f.Type == Directory:
			_ = os.Remove(in.disk(name)) // it stays if the user has files in it
		default:
			if err := os.Remove(in.disk(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveIn moves what is still staged in a directory, whole subtrees where it can.
func (in *Install) moveIn(dir string) error {
	entries, err := os.ReadDir(in.staged(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if there, _ := os.Lstat(in.disk(name)); entry.IsDir() && there != nil && there.IsDir() {
			err = in.moveIn(name)
		} else {
			err = os.Rename(in.staged(name), in.disk(name))
		}
		if err != nil {
			break
		}
	}
	return err
}

// realDirectories knows which paths of the install are directories that no
// symlink leads to. A user may have put a link in place of one of ours, and what
// lies behind it is theirs.
type realDirectories struct {
	install *Install
	known   map[string]bool
}

func (r realDirectories) has(dir string) bool {
	is, ok := r.known[dir]
	if !ok {
		info, err := os.Lstat(r.install.disk(dir))
		is = err == nil && info.IsDir() && r.has(tree.Dir(dir))
		r.known[dir] = is
	}
	return is
}

func (r realDirectories) locate(dir string) string {
	if !r.has(dir) {
		return ""
	}
	return r.install.disk(dir)
}
