package install

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A Survey is what is known of the files on disk: those that a receipt lists, and the spares of a
// stopped download. It is the only reader of those files. It reads each once, and again only if
// the file's status has changed, or was too recent to show a change.
type Survey struct {
	root     string
	receipt  *Receipt  // may be nil
	files    []File    // the receipt's
	findings []finding // for each of files; nil until the first Update
	dirs     realDirectories

	spares    []spare
	byContent map[archive.ContentHash]place // nil until ReadForReuse
}

// A spare is a file that a stopped run has staged.
type spare struct {
	finding
	path string
}

// A place is a file's index: among the spares, or among the installed files.
type place struct {
	isSpare bool
	index   int32
}

func newSurvey(root string, receipt *Receipt) *Survey {
	s := &Survey{root: root, receipt: receipt, dirs: newRealDirectories(root)}
	if receipt != nil {
		s.files = receipt.Files
	}
	return s
}

// update brings the findings up to date with the disk.
func (s *Survey) update(ctx context.Context) error {
	if s.findings == nil {
		s.findings = make([]finding, len(s.files))
	}
	s.dirs = newRealDirectories(s.root)
	isReachable := make([]bool, len(s.files))
	for i := range s.files {
		isReachable[i] = s.dirs.has(tree.Dir(string(s.files[i].Path)))
	}
	return examineAll(ctx, len(s.files), func(e *examiner, i int) {
		if isReachable[i] {
			s.findings[i] = e.compare(&s.files[i], s.pathOf(i), Content, s.findings[i])
		} else {
			s.findings[i] = finding{difference: ErrMissing}
		}
	})
}

// readOnce is update for a caller that can do with earlier findings.
func (s *Survey) readOnce(ctx context.Context) error {
	if s.findings != nil {
		return nil
	}
	return s.update(ctx)
}

func (s *Survey) pathOf(i int) string { return joinPath(s.root, string(s.files[i].Path)) }

// at returns the finding for a name in the receipt, or nil.
func (s *Survey) at(name string) *finding {
	if i, ok := s.receipt.indexOf(name); ok {
		return &s.findings[i]
	}
	return nil
}

// Damage is how an install differs from its receipt, by name.
type Damage struct {
	Broken  []string // missing, changed, or no longer executable
	Altered []string // sound files with another mode or time, or other hard links
}

// Damage compares the install with its receipt.
func (s *Survey) Damage(ctx context.Context) (damage Damage, err error) {
	if err := s.readOnce(ctx); err != nil {
		return Damage{}, err
	}
	links := groupHardLinks(len(s.files), func(i int) (string, string) { return string(s.files[i].Path), string(s.files[i].SameFileAs) })
	for i := range s.files {
		f, found := &s.files[i], &s.findings[i]
		switch {
		case found.difference != nil:
			damage.Broken = append(damage.Broken, string(f.Path))
		case f.Type == Regular && s.receipt.HasAttributes && !s.hasItsAttributes(i, links[string(cmp.Or(f.SameFileAs, f.Path))]):
			damage.Altered = append(damage.Altered, string(f.Path))
		}
	}
	return damage, nil
}

// hasItsAttributes compares times in whole seconds, which is all that a cache or an image keeps.
func (s *Survey) hasItsAttributes(i int, hardLinks []int) bool {
	f, found := &s.files[i], &s.findings[i]
	hasItsTime := f.ModTime == nil || time.Unix(0, *f.ModTime).Unix() == time.Unix(0, found.ModTime).Unix()
	hasItsNames := int(found.Names) == max(1, len(hardLinks)) && (hardLinks == nil || found.ID == s.findings[hardLinks[0]].ID)
	return found.Mode == f.Mode && hasItsTime && hasItsNames
}

// groupHardLinks returns the indexes of each file's names, by its first name, for the files of a
// sorted list that have several. names gives an item's path, and the first path of the same file.
func groupHardLinks(count int, names func(i int) (path, sameFileAs string)) map[string][]int {
	groups := map[string][]int{}
	for i := range count {
		if _, first := names(i); first != "" {
			groups[first] = []int{}
		}
	}
	for i := 0; i < count && len(groups) > 0; i++ {
		if first := firstOf(names(i)); groups[first] != nil {
			groups[first] = append(groups[first], i)
		}
	}
	return groups
}

func firstOf(path, sameFileAs string) string { return cmp.Or(sameFileAs, path) }

// ReadForReuse reads the installed files, and those of a download, which may be nil.
func (s *Survey) ReadForReuse(ctx context.Context, download *Download) error {
	if err := s.readOnce(ctx); err != nil {
		return err
	}
	s.spares = nil
	if download != nil {
		for _, path := range append(filesIn(filepath.Join(download.Path, spareName)), filesIn(filepath.Join(download.Path, stageName))...) {
			s.spares = append(s.spares, spare{path: path})
		}
	}
	err := examineAll(ctx, len(s.spares), func(e *examiner, i int) { s.spares[i].finding = e.read(s.spares[i].path, finding{}) })
	s.byContent = make(map[archive.ContentHash]place, len(s.findings)+len(s.spares))
	for i := range s.findings {
		if s.findings[i].isRead {
			s.byContent[s.findings[i].hash] = place{index: int32(i)}
		}
	}
	for i := range s.spares {
		if s.spares[i].isRead {
			s.byContent[s.spares[i].hash] = place{isSpare: true, index: int32(i)}
		}
	}
	return err
}

// Has reports whether a file on disk has the content of an index's entry, or the entry has no
// content. It is for after ReadForReuse.
func (s *Survey) Has(info archive.Info) bool {
	_, ok := s.byContent[info.ContentHash]
	return ok || info.Size == 0
}

// NeedsCopy reports whether a content that the survey has takes more room under a name: it is
// neither installed under that name, nor a spare that can be moved.
func (s *Survey) NeedsCopy(name string, hash archive.ContentHash) bool {
	installed := s.at(name)
	return !s.byContent[hash].isSpare && (installed == nil || installed.hash != hash)
}

// locate returns a file with a content that the survey has.
func (s *Survey) locate(hash archive.ContentHash) (path string, found *finding) {
	at := s.byContent[hash]
	if at.isSpare {
		return s.spares[at.index].path, &s.spares[at.index].finding
	}
	return s.pathOf(int(at.index)), &s.findings[at.index]
}

// realDirectories knows which paths of a tree are directories that no symlink leads
// to. A user may have put a link in place of one of ours, and what lies behind it is theirs.
type realDirectories struct {
	root  string
	known map[string]bool
}

func newRealDirectories(root string) realDirectories {
	return realDirectories{root, map[string]bool{"": true}}
}

func (r realDirectories) has(dir string) bool {
	is, ok := r.known[dir]
	if !ok {
		is = r.has(tree.Dir(dir)) && isRealDirectory(joinPath(r.root, dir))
		r.known[dir] = is
	}
	return is
}

// checkSearchable fails for a directory whose files cannot be looked at, and would so
// pass for missing.
func checkSearchable(dir string) error {
	_, err := os.Lstat(dir + string(filepath.Separator) + ".")
	return err
}
