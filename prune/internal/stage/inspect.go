package stage

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

var (
	// ErrNotEmpty is the kind of error for a directory that holds something other than an install.
	ErrNotEmpty = errors.New("the directory is not empty")

	// ErrNoReceipt is the kind of error for a directory that is not an install.
	ErrNoReceipt = errors.New("there is no receipt")
)

// A State is what a directory holds: nothing of ours, a stopped download, an install, or an
// install whose update was interrupted.
type State struct {
	Dir      string           // as the user gave it
	Receipt  *receipt.Receipt // the install's receipt; nil if it is missing or unreadable
	Journal  *receipt.Receipt // the receipt of an interrupted update, which the next Open completes; may be nil
	Download *Download        // left by a stopped run; may be nil
	Survey   *Survey          // the install's files, read on first use

	path                   string // Dir, absolute
	receiptStatus          osfile.Status
	receiptErr, journalErr error
}

// Inspect looks at a directory, which need not exist. It changes nothing and takes no lock.
func Inspect(dir string) (*State, error) {
	path, err := osfile.Absolute(dir)
	if err != nil {
		return nil, fault.Usage("cannot open the directory %s: %w", dir, fault.Bare(err)).WithHint("check the path")
	}
	s := &State{Dir: dir, path: path}
	s.refresh()
	return s, nil
}

// refresh reads the state again. It keeps the receipt and its survey, unless the receipt has changed.
func (s *State) refresh() {
	status, _ := osfile.Lstat(s.disk(receipt.Path)) // zero if there is none
	if s.Survey == nil || status != s.receiptStatus {
		s.Receipt, s.receiptErr = receipt.Load(s.Dir, receipt.Path)
		s.Survey, s.receiptStatus = newSurvey(s.path, s.Receipt), status
	}
	s.Journal, s.journalErr = receipt.Load(s.Dir, receipt.JournalPath)
	s.Download = nil
	if s.Journal == nil { // with a journal, the download is complete and is being moved in
		s.Download = findDownload(s.path)
	}
}

func (s *State) disk(name string) string { return joinPath(s.path, name) }

// joinPath is filepath.Join for a clean directory and a receipt's name, which need no cleaning.
func joinPath(dir, name string) string {
	if name == "" {
		return dir
	}
	return dir + string(filepath.Separator) + filepath.FromSlash(name)
}

// Latest returns the receipt that the directory has, or will have once its
// interrupted update is completed. If there is no receipt, the error is
// [ErrNoReceipt].
func (s *State) Latest() (*receipt.Receipt, error) {
	switch err := cmp.Or(s.journalErr, s.receiptErr); {
	case s.Journal != nil:
		return s.Journal, nil
	case err != nil:
		return nil, fault.Failed("%w", err).WithHint("install again with --merge")
	case s.Receipt != nil:
		return s.Receipt, nil
	}
	hint := "check the path; only install and -C write a receipt. Any other ROCm can be slimmed with " +
		s.inPlaceCommand()
	if exists(s.disk(receipt.BundlePath)) {
		hint = "it is an unpacked bundle, which " + text.Command("check", s.Dir) + " describes"
	}
	return nil, fault.Usage("%s is not an install of rocm-prune: it has no receipt, and no stopped download", s.Dir).
		WithHint("%s", hint).Matching(ErrNoReceipt)
}

// Installed returns the receipt of the install that a run would change, or nil.
func (s *State) Installed() *receipt.Receipt { return cmp.Or(s.Journal, s.Receipt) }

// HasWorkspace reports whether a run is writing the directory, or has left something there.
func (s *State) HasWorkspace() bool { return slices.ContainsFunc(workspacesOf(s.path), exists) }

// CheckUsable refuses a directory that an install with these options must not write to.
func (s *State) CheckUsable(opts Options) error {
	if info, err := os.Stat(s.path); exists(s.path) && (err != nil || !info.IsDir()) {
		return fault.Usage("%s is not a directory", s.Dir).WithHint("choose another place; to write an archive, use -o")
	}
	if info, err := os.Lstat(s.disk(receipt.OwnDir)); err == nil && !info.IsDir() {
		return fault.Usage("%s is not a directory", s.disk(receipt.OwnDir)).WithHint("move it away")
	}
	latest := s.Installed()
	switch {
	case s.journalErr != nil:
		return fault.Failed("%w", s.journalErr).
			WithHint("remove %s and run again with --merge", s.disk(receipt.WorkPath))
	case opts.Merging != NoMerge:
		return nil
	case s.receiptErr != nil:
		return fault.Usage("%w", s.receiptErr).
			WithHint("without the receipt, your files cannot be told from installed files; " +
				"add --merge, or remove the directory")
	case latest == nil:
		return s.checkVacant()
	case latest.Source == receipt.BundleSource && !opts.IsBundle:
		return s.holdsOtherKind("a bundle")
	case latest.Source != receipt.BundleSource && opts.IsBundle:
		return s.holdsOtherKind("an install of ROCm")
	}
	return nil
}

func (s *State) holdsOtherKind(kind string) error {
	return fault.Usage("%s holds %s, which this would remove", s.Dir, kind).
		WithHint("choose another directory").Matching(ErrNotEmpty)
}

func (s *State) checkVacant() error {
	entries, err := os.ReadDir(s.path)
	if !exists(s.path) {
		return nil
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() == receipt.OwnDir || e.Name() == "lost+found"
	})
	if len(entries) == 0 {
		return fault.Writing(s.Dir, err)
	}
	hint := "choose a new or empty directory, or add --merge to unpack among its files"
	if slices.ContainsFunc([]string{".info", ".kpack", "lib/rocblas", "bin/rocblas"}, s.has) {
		hint = "to slim the ROCm that is there, run " + s.inPlaceCommand() + "; to download one, or more GPUs, " + hint
	}
	return fault.Usage("%s is not empty, and is not an install of rocm-prune: it holds %s", s.Dir, entries[0].Name()).
		WithHint("%s", hint).Matching(ErrNotEmpty)
}

func (s *State) has(name string) bool { return exists(joinPath(tree.RealRoot(s.path), name)) }

func (s *State) inPlaceCommand() string {
	return `"rocm-prune ` + text.ShellWord(s.path) + ` -t TARGETS --in-place"`
}

// IsWritable reports whether this user may change the install.
func (s *State) IsWritable() bool { return osfile.MayWrite(s.disk(receipt.OwnDir)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
