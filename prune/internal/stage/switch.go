package stage

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
)

// asidePrefix starts the name of a folder in the workspace where replaced files wait, under their
// own paths, until the switch is complete.
const asidePrefix = "aside-"

// maxListedNames limits the paths in one message, to keep it readable.
const maxListedNames = 20

// A switcher turns the old install into the staged one, whose receipt is the journal.
//
// The switch can be killed at any point. The old receipt stays until the last
// step, and a plan looks only at the disk, so the next run can make a new plan
// and finish. That also holds while steps are being undone, since each puts
// back what it took.
//
// The user may write to the install at any time, also after the plan was made. So nothing is
// moved over an existing name, and no old file is deleted before it has been looked at in a place
// where the user can no longer reach it.
type switcher struct {
	*Transaction
	next *receipt.Receipt
	done []step

	asideDir string
	madeDirs map[string]bool // below asideDir
	suspects []string        // set aside, and perhaps changed since the survey

	savedDir string // relative to the install
	saved    []string
}

// completeUpdate finishes the commit of a run that was killed. The user may have put something
// in its way since, which is then saved.
func (tx *Transaction) completeUpdate(ctx context.Context) error {
	if err := tx.Survey.update(ctx); err != nil {
		return err
	}
	saved := savedDir(tx.lastSaved())
	if receipt.Stat(tx.disk(saved)).ModTime >= receipt.Stat(tx.disk(receipt.JournalPath)).ModTime {
		tx.Warn("the interrupted update has replaced files of yours; your versions are saved in " +
			filepath.Join(tx.Dir, saved))
	}
	next := tx.Journal
	plan, err := tx.planSwitch(next, MergeAndSave)
	if err != nil {
		return err
	}
	if len(next.Indexes) > 0 && !exists(next.Indexes[0].Path(tx.path)) && makeIndexFolder(tx.path) {
		// Older versions of rocm-prune leave the index in the workspace.
		_ = os.Rename(tx.workspace.Path(indexName), next.Indexes[0].Path(tx.path))
	}
	return tx.switchTo(next, plan)
}

func (tx *Transaction) switchTo(next *receipt.Receipt, plan *switchPlan) error {
	s := &switcher{
		Transaction: tx, next: next, asideDir: tx.workspace.Path(asidePrefix + rand.Text()),
		madeDirs: map[string]bool{}, savedDir: tx.unusedSavedDir(),
	}
	defer s.warnOfSaved()
	steps := append(plan.steps, saveLateEdits{}, endDownload{}, installReceipt{})
	for _, step := range steps {
		if err := s.run(step); err != nil {
			return s.rollBack(fault.Writing(filepath.Join(tx.Dir, step.name()), err))
		}
	}
	tx.accept(next)
	if len(plan.left) > 0 {
		tx.Warn("no longer part of the install, but left because it has been changed: " +
			text.List(plan.left, maxListedNames))
	}
	return nil
}

func savedDir(number int) string { return path.Join(receipt.OwnDir, "saved", fmt.Sprint(number)) }

// lastSaved returns the number of the newest folder of saved files, or zero if there is none.
func (s *State) lastSaved() (number int) {
	for exists(s.disk(savedDir(number + 1))) {
		number++
	}
	return number
}

func (s *State) unusedSavedDir() string { return savedDir(s.lastSaved() + 1) }

// run performs a step and records it for rollBack. A step may run further
// steps.
func (s *switcher) run(step step) error {
	err := s.change(func() error { return step.do(s) })
	if err == nil {
		s.done = append(s.done, step)
	}
	return err
}

func (s *switcher) warnOfSaved() {
	if len(s.saved) > 0 {
		s.Warn(fmt.Sprintf("replaced your %s; your version is saved in %s",
			text.List(s.saved, maxListedNames), filepath.Join(s.Dir, s.savedDir)))
	}
}

// rollBack undoes the completed steps. If this run was completing a killed
// run's update, undoing would not restore the old install, so the journal stays
// for the next run instead.
func (s *switcher) rollBack(cause error) error {
	halfUpdated := fault.Failed("%s is half updated: %w", s.Dir, cause).
		WithHint("fix the cause, for example by closing programs that use the install; " +
			"the next run completes the update")
	if s.Journal != nil {
		return halfUpdated
	}
	for _, step := range slices.Backward(s.done) {
		if s.change(func() error { return step.undo(s) }) != nil {
			return halfUpdated
		}
	}
	// The user may have edited a new file while it was in place.
	if len(s.done) > 0 && s.saveForeignFiles(s.staged(""), "") != nil {
		return halfUpdated
	}
	if s.change(func() error { return os.Remove(s.workspace.Path(receipt.JournalName)) }) != nil {
		return halfUpdated
	}
	return fault.Failed("%w; the earlier install is as it was", cause)
}

// saveForeignFiles saves every file at or below name in root whose content
// matches neither the old receipt nor the new.
func (s *switcher) saveForeignFiles(root, name string) error {
	return filepath.WalkDir(joinPath(root, name), func(disk string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := filepath.ToSlash(disk[len(root)+1:])
		if s.examiner.Matches(s.Receipt.Find(name), disk) || s.examiner.Matches(s.next.Find(name), disk) {
			return nil
		}
		return s.run(&save{path: name, from: disk})
	})
}
