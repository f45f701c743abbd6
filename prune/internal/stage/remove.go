package stage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A Removal is what [Remove] did. Its paths are relative to the directory.
type Removal struct {
	Removed       tree.Tally // files and links
	Changed       []string   // installed files that were left in place because they have been modified
	Unreadable    []string   // installed files that were left in place because they cannot be compared
	Foreign       []string   // paths that were left in place because they were never part of the install
	DownloadBytes int64      // size of the stopped download that was deleted too
}

// A remover deletes one install.
type remover struct {
	Removal
	*State
	warn     func(string)
	receipts []*receipt.Receipt // two after an interrupted update, when a file may belong to either
	dirs     realDirectories
	opened   []setDirectoryMode // directories made writable; any that remain get their modes back
}

// Remove deletes the unmodified files that the receipt in dir lists, and the
// workspaces of stopped runs. It writes no data. The receipt is deleted last,
// so Remove can be repeated after a kill.
func Remove(ctx context.Context, dir string, warn func(string)) (*Removal, error) {
	state, err := Inspect(dir)
	if err != nil {
		return nil, err
	}
	r := &remover{State: state, warn: warn, dirs: newRealDirectories(state.path)}
	_, err = state.Latest()
	if err != nil && (!errors.Is(err, ErrNoReceipt) || !r.hasLeftovers()) {
		return nil, err
	}
	if err := r.remove(ctx, err == nil); err != nil {
		return nil, fault.Writing(dir, err)
	}
	if syscall.Rmdir(r.disk(receipt.OwnDir)) == nil {
		_ = syscall.Rmdir(r.path) // fails if the directory is not empty, or is a symlink
	}
	return &r.Removal, nil
}

// hasLeftovers recognises a first install that was stopped, and a removal that was killed
// at its very end.
func (r *remover) hasLeftovers() bool {
	own, err := os.ReadDir(r.disk(receipt.OwnDir))
	return err == nil && len(own) == 0 || r.HasWorkspace()
}

func (r *remover) remove(ctx context.Context, isInstall bool) error {
	if exists(r.disk(receipt.OwnDir)) && !r.dirs.has(receipt.OwnDir) {
		return fault.Usage("%s is not a directory", r.disk(receipt.OwnDir)).WithHint("move it away")
	}
	// Lock every workspace that exists. For an install, always lock the inner
	// workspace, since a run that starts now would use it.
	for i, dir := range workspacesOf(r.path) {
		if isInside := i == 0; !exists(dir) && (!isInside || !isInstall) {
			continue
		}
		workspace, err := osfile.Claim(dir, r.Dir)
		if fault.IsDiskFull(err) {
			continue // if the lock file cannot be created, no other run holds it
		} else if err != nil {
			return err
		}
		defer workspace.Release()
		workspace.WarnIfUnlocked(r.warn)
	}
	if err := r.removeInstall(ctx); err != nil {
		return err
	}
	return r.removeOwnFiles()
}

func (r *remover) removeInstall(ctx context.Context) error {
	r.refresh() // another run may have ended before the lock was taken
	if err := cmp.Or(r.receiptErr, r.journalErr); err != nil {
		return fault.Failed("%w", err).WithHint("install again with --merge")
	}
	if r.Journal != nil {
		s := &switcher{Transaction: &Transaction{State: r.State}, next: r.Journal, savedDir: r.unusedSavedDir()}
		if err := s.saveEditsOfKilledRuns(r.disk(receipt.WorkPath)); err != nil {
			return err
		}
	}
	r.receipts = slices.DeleteFunc([]*receipt.Receipt{r.Receipt, r.Journal}, func(listed *receipt.Receipt) bool {
		return listed == nil
	})
	defer func() {
		for _, dir := range slices.Backward(r.opened) {
			_ = os.Chmod(r.disk(dir.path), dir.from) // most of them have been removed
		}
	}()
	for _, listed := range r.receipts {
		if err := r.openDirectories(listed); err != nil {
			return err
		}
	}
	for _, listed := range r.receipts {
		if err := r.removeFiles(ctx, listed); err != nil {
			return err
		}
	}
	r.removeDirectories()
	// A file that differs from one receipt may have matched the other, and been
	// removed.
	r.Changed = slices.DeleteFunc(text.SortedSet(r.Changed), func(name string) bool { return !exists(r.disk(name)) })
	r.Unreadable = text.SortedSet(r.Unreadable)
	if len(r.receipts) > 0 {
		r.Foreign = r.listForeign("")
	}
	return nil
}

// openDirectories lets the owner into each directory, whatever mode it has been given.
func (r *remover) openDirectories(listed *receipt.Receipt) error {
	for _, f := range listed.Files {
		name := string(f.Path)
		if f.Type != receipt.Directory || !r.dirs.has(name) {
			continue
		}
		if info, err := os.Lstat(r.disk(name)); err == nil && info.Mode()&0o700 != 0o700 {
			_ = os.Chmod(r.disk(name), info.Mode()|0o700) // if this fails and was needed, the check below fails too
			r.opened = append(r.opened, setDirectoryMode{path: name, from: info.Mode()})
		}
		if err := checkSearchable(r.disk(name)); err != nil {
			return r.cannot("look into", name, err)
		}
	}
	return nil
}

func (r *remover) removeFiles(ctx context.Context, listed *receipt.Receipt) error {
	survey, e := newSurvey(r.path, listed), new(receipt.Examiner)
	if err := survey.update(ctx); err != nil {
		return err
	}
	for i, f := range listed.Files {
		name, found := string(f.Path), survey.findings[i]
		if found.Difference == nil { // check again: the survey may have taken minutes
			found = e.Compare(&f, r.disk(name), receipt.Content, found)
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !found.Exists:
		case found.Difference == receipt.ErrUnreadable:
			r.Unreadable = append(r.Unreadable, name)
		case found.Difference != nil:
			r.Changed = append(r.Changed, name)
		case f.Type != receipt.Directory:
			if err := osfile.Remove(r.disk(name)); err != nil {
				return r.cannot("remove", name, err)
			}
			r.Removed.Add(f.Size)
		}
	}
	return nil
}

func (r *remover) removeDirectories() {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(r.dirs.known))) {
		if r.dirs.has(name) && r.lists(name) {
			_ = syscall.Rmdir(r.disk(name)) // it stays if the user has files in it
		}
	}
}

func (r *remover) lists(name string) bool {
	return slices.ContainsFunc(r.receipts, func(listed *receipt.Receipt) bool { return listed.Find(name) != nil })
}

func (r *remover) cannot(do, name string, err error) error {
	remedy := "make its folder yours and writable"
	if errors.Is(err, fault.ErrInUse) {
		remedy = "close the programs that use it"
	}
	return fault.Failed("cannot %s %s: %w", do, filepath.Join(r.Dir, name), fault.Bare(err)).
		WithHint("%s, and run remove again", remedy)
}

func (r *remover) removeOwnFiles() error {
	r.Receipt = nil
	r.removeUnlistedIndexes()
	if err := os.RemoveAll(r.disk(receipt.OpenMPPath)); err != nil {
		return err
	}
	for _, dir := range workspacesOf(r.path) {
		r.DownloadBytes += sizeOf(dir)
		if err := osfile.ClearWorkspace(dir); err != nil {
			return err
		}
	}
	if err := os.Remove(r.disk(receipt.Path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// listForeign returns the topmost paths in a directory that no receipt has.
func (r *remover) listForeign(dir string) (names []string) {
	entries, _ := os.ReadDir(r.disk(dir)) // an unreadable directory was not touched, so it is skipped
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case name == receipt.Path, name == receipt.WorkPath, name == receipt.IndexesPath, name == receipt.OpenMPPath:
		case entry.IsDir() && (name == receipt.OwnDir || r.lists(name)):
			names = append(names, r.listForeign(name)...)
		case !r.lists(name):
			names = append(names, name)
		}
	}
	return names
}
