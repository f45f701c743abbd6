package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// A step is one change of the directory that can be taken back.
type step struct {
	name     string // of the path in the install, for a message
	do, undo func() error
}

// complete finishes the commit of a run that was killed. The user may have put
// something in its way since, which is then saved.
func (in *Install) complete(ctx context.Context, next *Receipt) error {
	p, err := in.planSwitch(ctx, next, manners{savesOthers: true})
	if err != nil {
		return err
	}
	if err := in.switchTo(next, p, false); err != nil {
		return err
	}
	in.keepsDownload = false
	if len(next.Indexes) > 0 && !exists(next.Indexes[0].path(in.path)) {
		in.nextIndex = &next.Indexes[0]
	}
	in.settleIndexes(in.path, next)
	in.nextIndex = nil
	return nil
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
		in.Warn(fmt.Sprintf("replaced your %s; your version is saved in %s", text.List(p.saved, mostNames), filepath.Join(in.Dir, p.savedDir)))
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
	return step{name, func() error { return move(from, to) }, func() error { return move(to, from) }}
}

// move renames. A directory in a lower layer of a container's image cannot be renamed, so
// that moves piece by piece.
func move(from, to string) error {
	err := os.Rename(from, to)
	if info, _ := os.Lstat(from); !errors.Is(err, syscall.EXDEV) || info == nil || !info.IsDir() {
		return err
	}
	if err := moveContent(from, to); err != nil {
		_ = moveContent(to, from) // the first failure is the one to report
		return err
	}
	return nil
}

func moveContent(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return os.Rename(from, to)
	}
	_ = os.Chmod(from, info.Mode()|0o700) // if it was needed and fails, so does the rest
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = moveContent(filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name()))
	}
	if err != nil {
		return err
	}
	setModeAndTime(to, info.Mode(), info.ModTime())
	return os.Remove(from)
}

// saveStep moves a user's version of a file to where it stays.
func (in *Install) saveStep(name, to string) step {
	s := in.moveStep(name, in.disk(name), to)
	moveThere, moveBack := s.do, s.undo
	s.do = func() error {
		if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
			return err
		}
		return moveThere()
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

// removeDirectoryStep leaves a directory in which the user has files.
func (in *Install) removeDirectoryStep(name string) step {
	var removed fs.FileInfo
	do := func() error {
		if info, err := os.Lstat(in.disk(name)); err == nil && os.Remove(in.disk(name)) == nil {
			removed = info
		}
		return nil
	}
	return step{name, do, func() error {
		if removed == nil {
			return nil
		}
		return errors.Join(os.Mkdir(in.disk(name), 0o700), os.Chmod(in.disk(name), removed.Mode()))
	}}
}
