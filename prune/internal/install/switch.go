package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A step is one change of the directory that can be taken back.
type step struct {
	name     string // of the path in the install, for a message
	do, undo func() error
}

// complete finishes the commit of a run that was killed. The user may have put
// something in its way since.
func (in *Install) complete(ctx context.Context, next *Receipt) error {
	p, err := in.planSwitch(ctx, next, in.Merge || next.Options.Merge)
	if err != nil {
		return err
	}
	return in.switchTo(next, p, false)
}

// switchTo turns the old install into the staged one, whose receipt is the journal.
//
// It can be killed at any point. The old receipt stays until the last step, and a
// plan looks only at the disk, so the next run can make a new one and go on. That
// also holds while steps are being undone, since each puts back what it took.
func (in *Install) switchTo(next *Receipt, p *switchPlan, mayRollBack bool) error {
	steps := append(p.steps, in.moveStep(ReceiptPath, in.workspace.Path(journalName), in.disk(ReceiptPath)))
	for i, s := range steps {
		if err := in.attempt(s.do); err != nil {
			return in.rollBack(steps[:i], mayRollBack, fault.Writing(filepath.Join(in.Dir, s.name), err))
		}
	}
	in.old = next
	if len(p.saved) > 0 {
		in.Warn(fmt.Sprintf("%s had been changed; your version is now in %s", text.List(p.saved, mostNames), filepath.Join(in.Dir, p.savedDir)))
	}
	if len(p.left) > 0 {
		in.Warn(fmt.Sprintf("no longer part of the install, but left because it has been changed: %s", text.List(p.left, mostNames)))
	}
	return nil
}

// mostNames keeps a message about a whole tree readable.
const mostNames = 20

// rollBack undoes the steps that were done. Where a killed run did some of the work,
// that would not give the old install, so the journal stays instead.
func (in *Install) rollBack(done []step, mayRollBack bool, cause error) error {
	halfUpdated := fault.Failed("%s is half updated: %w", in.Dir, cause).
		WithHint("mend that, as by closing programs that use it; the next run completes the update")
	if !mayRollBack {
		return halfUpdated
	}
	for _, s := range slices.Backward(done) {
		if in.attempt(s.undo) != nil {
			return halfUpdated
		}
	}
	if in.attempt(func() error { return os.Remove(in.workspace.Path(journalName)) }) != nil {
		return halfUpdated
	}
	return fault.Failed("%w; the earlier install is as it was", cause)
}

func (in *Install) attempt(change func() error) error {
	if in.beforeChange != nil {
		if err := in.beforeChange(); err != nil {
			return err
		}
	}
	return change()
}

func (in *Install) moveStep(name, from, to string) step {
	return step{name, func() error { return os.Rename(from, to) }, func() error { return os.Rename(to, from) }}
}

// saveStep moves a user's version of a file to where it stays.
func (in *Install) saveStep(name, to string) step {
	s := in.moveStep(name, in.disk(name), to)
	move, moveBack := s.do, s.undo
	s.do = func() error {
		if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
			return err
		}
		return move()
	}
	s.undo = func() error {
		err := moveBack()
		for dir := filepath.Dir(to); dir != in.disk(OwnDir) && os.Remove(dir) == nil; {
			dir = filepath.Dir(dir)
		}
		return err
	}
	return s
}

// modeStep never fails: not every file system has modes, and where one mattered, the
// next step fails.
func (in *Install) modeStep(name string, from, to fs.FileMode) step {
	set := func(mode fs.FileMode) func() error {
		return func() error {
			_ = os.Chmod(in.disk(name), mode)
			return nil
		}
	}
	return step{name, set(to), set(from)}
}

// removeDirectoryStep leaves a directory in which the user has files.
func (in *Install) removeDirectoryStep(name string, mode fs.FileMode) step {
	removed := false
	do := func() error {
		removed = os.Remove(in.disk(name)) == nil
		return nil
	}
	return step{name, do, func() error {
		if !removed {
			return nil
		}
		return errors.Join(os.Mkdir(in.disk(name), 0o700), os.Chmod(in.disk(name), mode))
	}}
}

// realDirectories knows which paths of a tree are directories that no symlink leads
// to. A user may have put a link in place of one of ours, and what lies behind it is theirs.
type realDirectories struct {
	locate func(name string) string
	known  map[string]bool
}

func newRealDirectories(locate func(name string) string) realDirectories {
	return realDirectories{locate, map[string]bool{"": true}}
}

func (r realDirectories) has(dir string) bool {
	is, ok := r.known[dir]
	if !ok {
		info, err := os.Lstat(r.locate(dir))
		is = err == nil && info.IsDir() && r.has(tree.Dir(dir))
		r.known[dir] = is
	}
	return is
}

// place returns where a path is on disk, or "" if a symlink lies on the way.
func (r realDirectories) place(name string) string {
	if !r.has(tree.Dir(name)) {
		return ""
	}
	return r.locate(name)
}
