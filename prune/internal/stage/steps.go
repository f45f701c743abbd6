package stage

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
)

// A step is one change to the directory that can be undone.
type step interface {
	name() string // the affected path in the install, for messages
	do(*switcher) error
	undo(*switcher) error
}

// setAside moves a path of the old install into the workspace.
type setAside string

func (a setAside) name() string { return string(a) }
func (a setAside) undo(s *switcher) error {
	return move(joinPath(s.asideDir, a.name()), s.disk(a.name()))
}

func (a setAside) do(s *switcher) error {
	from, to := s.disk(a.name()), joinPath(s.asideDir, a.name())
	if dir := filepath.Dir(to); !s.madeDirs[dir] {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		s.madeDirs[dir] = true
	}
	// Moving changes the file's ctime, so compare its status with the survey
	// first.
	surveyed := s.Survey.at(a.name())
	if surveyed == nil || !surveyed.IsFinal || receipt.Stat(from).Status != surveyed.Status {
		s.suspects = append(s.suspects, a.name())
	}
	return move(from, to)
}

// saveLateEdits checks every file that was set aside, by this run or by a
// killed run, and saves the files that the user has modified since the survey.
type saveLateEdits struct{}

func (saveLateEdits) name() string         { return receipt.OwnDir }
func (saveLateEdits) undo(*switcher) error { return nil }

func (saveLateEdits) do(s *switcher) error {
	for _, step := range s.done {
		if _, isAside := step.(setAside); isAside && !s.isUnchangedAside(step.name()) {
			s.suspects = append(s.suspects, step.name())
		}
	}
	for _, name := range text.SortedSet(s.suspects) {
		if err := s.saveForeignFiles(s.asideDir, name); err != nil {
			return err
		}
	}
	return s.saveEditsOfKilledRuns(s.workspace.Path(""))
}

// saveEditsOfKilledRuns saves the user's edits among the files that other runs have set aside in a workspace.
func (s *switcher) saveEditsOfKilledRuns(workspace string) error {
	entries, err := os.ReadDir(workspace)
	for _, entry := range entries {
		dir := filepath.Join(workspace, entry.Name())
		if strings.HasPrefix(entry.Name(), asidePrefix) && dir != s.asideDir {
			err = errors.Join(err, s.saveForeignFiles(dir, ""))
		}
	}
	return err
}

func (s *switcher) isUnchangedAside(name string) bool {
	before, now := s.Survey.at(name), receipt.Stat(joinPath(s.asideDir, name))
	return before != nil && now.ID == before.ID && now.Size == before.Size && now.ModTime == before.ModTime
}

// moveIn moves a staged path into the install. Whatever has appeared in its place is saved.
type moveIn string

func (m moveIn) name() string           { return string(m) }
func (m moveIn) undo(s *switcher) error { return move(s.disk(m.name()), s.staged(m.name())) }

func (m moveIn) do(s *switcher) error {
	from, to := s.staged(m.name()), s.disk(m.name())
	if err := move(from, to); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := s.run(&save{path: m.name(), from: to}); err != nil {
		return err
	}
	return move(from, to)
}

// save moves the user's version of a path into .rocm-prune/saved, where it is
// kept.
type save struct{ path, from, to string }

func (v *save) name() string { return v.path }

func (v *save) do(s *switcher) error {
	v.to = s.disk(path.Join(s.savedDir, v.path))
	for exists(v.to) {
		v.to += "~"
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(v.to), 0o755), move(v.from, v.to)); err != nil {
		return err
	}
	s.saved = append(s.saved, v.path)
	return nil
}

func (v *save) undo(s *switcher) error {
	if err := move(v.to, v.from); err != nil {
		return err
	}
	s.saved = s.saved[:len(s.saved)-1]
	for dir := filepath.Dir(v.to); dir != s.disk(receipt.OwnDir) && os.Remove(dir) == nil; {
		dir = filepath.Dir(dir)
	}
	return nil
}

// discard moves a user's file into the workspace, where it is deleted.
type discard struct{ path, to string }

func (r discard) name() string           { return r.path }
func (r discard) do(s *switcher) error   { return move(s.disk(r.path), r.to) }
func (r discard) undo(s *switcher) error { return move(r.to, s.disk(r.path)) }

// respell gives a directory a name that differs only in case.
type respell struct{ from, to string }

func (r respell) name() string           { return r.to }
func (r respell) do(s *switcher) error   { return osfile.Rename(s.disk(r.from), s.disk(r.to)) }
func (r respell) undo(s *switcher) error { return osfile.Rename(s.disk(r.to), s.disk(r.from)) }

// removeDirectory removes a stale directory, unless the user has files in it.
type removeDirectory struct {
	path    string
	removed receipt.Finding
}

func (r *removeDirectory) name() string { return r.path }

func (r *removeDirectory) do(s *switcher) error {
	if found := receipt.Stat(s.disk(r.path)); syscall.Rmdir(s.disk(r.path)) == nil {
		r.removed = found
	}
	return nil
}

func (r *removeDirectory) undo(s *switcher) error {
	if !r.removed.Exists {
		return nil
	}
	return errors.Join(os.Mkdir(s.disk(r.path), 0o700), os.Chmod(s.disk(r.path), r.removed.Mode))
}

// setFileAttributes gives a file that stays in place its new mode and time.
type setFileAttributes struct {
	file   *receipt.File
	before *receipt.Finding
}

func (a setFileAttributes) name() string { return string(a.file.Path) }

func (a setFileAttributes) do(s *switcher) error { return a.set(s, a.file.Mode, *a.file.ModTime) }

func (a setFileAttributes) undo(s *switcher) error {
	_ = a.set(s, a.before.Mode, a.before.ModTime) // the user may have replaced the file by now
	return nil
}

func (a setFileAttributes) set(s *switcher, mode fs.FileMode, modTime int64) error {
	if now := receipt.Stat(s.disk(a.name())); now.ID != a.before.ID || now.Names != a.before.Names {
		return changedMeanwhile(filepath.Join(s.Dir, a.name()))
	}
	if err := osfile.SetAttributes(s.disk(a.name()), mode, time.Unix(0, modTime)); s.next.HasAttributes {
		return err
	}
	return nil
}

// The steps that set a directory's mode or time ignore errors, since not every
// file system supports them. If a mode was needed, the next step fails.

type setDirectoryMode struct {
	path     string
	from, to fs.FileMode
}

func (m setDirectoryMode) name() string           { return m.path }
func (m setDirectoryMode) do(s *switcher) error   { return ignore(os.Chmod(s.disk(m.path), m.to)) }
func (m setDirectoryMode) undo(s *switcher) error { return ignore(os.Chmod(s.disk(m.path), m.from)) }

type setDirectoryTime struct {
	path     string
	from, to int64
}

func (t setDirectoryTime) name() string           { return t.path }
func (t setDirectoryTime) do(s *switcher) error   { return t.set(s, t.to) }
func (t setDirectoryTime) undo(s *switcher) error { return t.set(s, t.from) }

func (t setDirectoryTime) set(s *switcher, modTime int64) error {
	return ignore(os.Chtimes(s.disk(t.path), time.Time{}, time.Unix(0, modTime)))
}

func ignore(error) error { return nil }

// endDownload renames the download's recipe, so that the workspace no longer
// counts as a download to resume.
type endDownload struct{}

func (endDownload) name() string { return receipt.OwnDir }

func (endDownload) do(s *switcher) error {
	// A bundle has no such file.
	return ignore(os.Rename(s.workspace.Path(downloadName), s.workspace.Path(downloadName+".done")))
}

func (endDownload) undo(s *switcher) error {
	return ignore(os.Rename(s.workspace.Path(downloadName+".done"), s.workspace.Path(downloadName)))
}

// installReceipt is the last step, and so is never undone.
type installReceipt struct{}

func (installReceipt) name() string         { return receipt.Path }
func (installReceipt) undo(*switcher) error { return nil }

func (installReceipt) do(s *switcher) error {
	return osfile.Rename(s.workspace.Path(receipt.JournalName), s.disk(receipt.Path))
}
