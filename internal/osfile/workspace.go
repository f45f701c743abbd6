package osfile

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

const (
	lockName  = "lock"
	ownSuffix = ".rocm-prune"
)

// ErrBusy is the cause when another run has locked the workspace.
var ErrBusy = errors.New("another rocm-prune is writing")

// A Workspace is a locked directory.
type Workspace struct {
	dir  string
	lock *flock.Flock

	name       string // the destination's name, for messages
	isUnlocked bool   // its file system has no locks
}

// Beside returns the path of the workspace for a destination: a hidden
// directory next to it.
func Beside(path string) string {
	name := filepath.Base(path)
	if len(name) > 200 { // the suffix must fit into a file name
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return filepath.Join(filepath.Dir(path), "."+name+ownSuffix)
}

// IsOwn reports whether a directory's name is one that rocm-prune keeps for itself: that of
// a workspace, or of the folder with an install's receipt.
func IsOwn(name string) bool {
	return strings.HasPrefix(name, ".") && strings.HasSuffix(name, ownSuffix)
}

// Claim creates and locks the workspace at dir. name is the destination's name,
// for messages. The workspace may hold files from an earlier run.
func Claim(dir, name string) (*Workspace, error) {
	if parent := filepath.Dir(dir); filepath.Base(parent) == ownSuffix { // the folder with an install's receipt
		restrictOwn(parent)
	}
	restrictOwn(dir)

	// Retry, because a finishing run may remove the lock file between these
	// steps.
	for range 5 {
		if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fault.Writing(name, err)
		}
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			return nil, fault.Failed("cannot write %s: %s is in the way", name, dir).WithHint("remove it")
		}
		lock := flock.New(filepath.Join(dir, lockName))
		locked, err := lock.TryLock()
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case errors.Is(err, errors.ErrUnsupported), errors.Is(err, syscall.ENOLCK), errors.Is(err, syscall.EINVAL):
			return &Workspace{dir: dir, lock: lock, name: name, isUnlocked: true}, nil
		case err != nil:
			_ = os.Remove(dir) // succeeds if dir is empty, as when the disk was too full for the lock file
			return nil, fault.Writing(name, err)
		case !locked:
			return nil, busy(name)
		case isCurrent(lock):
			return &Workspace{dir: dir, lock: lock, name: name}, nil
		}
		_ = lock.Close() // the locked file has been deleted, so try again
	}
	return nil, busy(name)
}

func isCurrent(lock *flock.Flock) bool {
	held, err := lock.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(lock.Path())
	return err == nil && os.SameFile(held, named)
}

func busy(name string) error {
	return fault.Failed("%w %s", ErrBusy, name).WithHint("wait for that run to end, or choose another destination")
}

// WarnIfUnlocked warns if the file system has no locks to keep a second run
// out.
func (w *Workspace) WarnIfUnlocked(warn func(string)) {
	if w != nil && w.isUnlocked {
		warn(fmt.Sprintf("the file system of %s has no locks, so make sure that no other rocm-prune writes there meanwhile", w.name))
	}
}

// Path returns the path of a name in the workspace.
func (w *Workspace) Path(name string) string { return filepath.Join(w.dir, name) }

// Clear removes everything in the workspace except the given names.
func (w *Workspace) Clear(spared ...string) error { return ClearWorkspace(w.dir, spared...) }

// ClearWorkspace is like Clear, but needs no lock, and does nothing if dir does
// not exist. It lets a caller free space on a disk that is too full for a lock
// file.
func ClearWorkspace(dir string, spared ...string) error {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	defer os.Remove(dir) // fails harmlessly if dir still holds the lock file
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != lockName && !slices.Contains(spared, entry.Name()) {
			err = errors.Join(err, RemoveTree(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// createAlone makes a file, after clearing what an earlier run left.
func (w *Workspace) createAlone(name string) (*os.File, error) {
	if err := w.Clear(); err != nil {
		return nil, err
	}
	return os.OpenFile(w.Path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// Release unlocks the workspace, and removes it if it is empty. The next run
// removes any leftovers.
func (w *Workspace) Release() {
	// On Unix the lock file must be removed while it is still locked. Windows can
	// remove it only after it is closed.
	removed := os.Remove(w.lock.Path()) == nil
	_ = w.lock.Close()
	if !removed {
		_ = os.Remove(w.lock.Path())
	}
	_ = os.Remove(w.dir)
}

// Discard clears and releases the workspace.
func (w *Workspace) Discard() {
	_ = w.Clear() // the next run tries again
	w.Release()
}

// RemoveTree is os.RemoveAll for a tree that may have read-only directories.
func RemoveTree(path string) error {
	err := os.Remove(path)
	if info, _ := os.Lstat(path); err == nil || info == nil || !info.IsDir() {
		return err
	}
	_ = os.Chmod(path, 0o700) // if this fails and was needed, the removals below fail too
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		err = cmp.Or(err, RemoveTree(filepath.Join(path, entry.Name())))
	}
	return cmp.Or(err, os.Remove(path))
}
