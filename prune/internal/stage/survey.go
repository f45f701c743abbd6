package stage

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A Survey holds the status and checksums of the files on disk: the files that
// a receipt lists, and the spares of a stopped download. It is the only reader
// of those files. It reads each file once, and again only if the file's status
// has changed, if its timestamp was too recent to reveal a change, or for a
// SHA-256 (checksums.go).
type Survey struct {
	root      string
	listed    *receipt.Receipt  // may be nil
	files     []receipt.File    // the receipt's files
	findings  []receipt.Finding // one for each of files; nil until the first update
	dirs      realDirectories
	lastFound int // the index that at has returned last

	// ReadForReuse fills these in the background.
	reading   sync.WaitGroup
	spares    []spare
	byContent map[archive.ContentHash]place

	digests *digestFinder // made when the first entry with Checksums is looked for
}

// A spare is a file that a stopped run has staged.
type spare struct {
	receipt.Finding
	path string
}

// A place locates a file in the Survey: an index into spares or into files.
type place struct {
	isSpare bool
	index   int32
}

func newSurvey(root string, listed *receipt.Receipt) *Survey {
	s := &Survey{root: root, listed: listed, dirs: newRealDirectories(root)}
	if listed != nil {
		s.files = listed.Files
	}
	return s
}

// update brings the findings up to date with the disk.
func (s *Survey) update(ctx context.Context) error {
	if s.findings == nil {
		s.findings = make([]receipt.Finding, len(s.files))
	}
	s.dirs = newRealDirectories(s.root)
	isReachable := make([]bool, len(s.files))
	for i := range s.files {
		isReachable[i] = s.dirs.has(tree.Dir(string(s.files[i].Path)))
	}
	return receipt.ExamineAll(ctx, len(s.files), func(e *receipt.Examiner, i int) {
		if isReachable[i] {
			s.findings[i] = e.Compare(&s.files[i], s.pathOf(i), receipt.Content, s.findings[i])
		} else {
			s.findings[i] = receipt.Finding{Difference: receipt.ErrMissing}
		}
	})
}

// readOnce calls update, unless the files have been read before.
func (s *Survey) readOnce(ctx context.Context) error {
	if s.findings != nil {
		return nil
	}
	return s.update(ctx)
}

func (s *Survey) pathOf(i int) string { return joinPath(s.root, string(s.files[i].Path)) }

// at returns the finding for a name in the receipt, or nil.
func (s *Survey) at(name string) *receipt.Finding {
	// Callers mostly ask in the receipt's order, which spares the search.
	for i := s.lastFound; i < min(s.lastFound+3, len(s.files)); i++ {
		if string(s.files[i].Path) == name {
			s.lastFound = i
			return &s.findings[i]
		}
	}
	i, ok := s.listed.IndexOf(name)
	if !ok {
		return nil
	}
	s.lastFound = i
	return &s.findings[i]
}

// Damage lists the paths at which an install differs from its receipt.
type Damage struct {
	Broken  []string // missing, changed, or no longer executable
	Altered []string // the content is right, but the mode, time or hard links differ
}

// Damage compares the install with its receipt.
func (s *Survey) Damage(ctx context.Context) (damage Damage, err error) {
	if err := s.readOnce(ctx); err != nil {
		return Damage{}, err
	}
	links := groupHardLinks(len(s.files), func(i int) (string, string) {
		return string(s.files[i].Path), string(s.files[i].SameFileAs)
	})
	for i := range s.files {
		f, found := &s.files[i], &s.findings[i]
		switch {
		case found.Difference != nil:
			damage.Broken = append(damage.Broken, string(f.Path))
		case f.Type != receipt.Regular, !s.listed.HasAttributes:
		case !s.hasItsAttributes(i, links[string(cmp.Or(f.SameFileAs, f.Path))]):
			damage.Altered = append(damage.Altered, string(f.Path))
		}
	}
	return damage, nil
}

// hasItsAttributes reports whether file i has the mode, time and hard links
// that the receipt lists. It compares times in whole seconds, since CI caches
// and container images keep no more.
func (s *Survey) hasItsAttributes(i int, hardLinks []int) bool {
	f, found := &s.files[i], &s.findings[i]
	hasItsTime := f.ModTime == nil || time.Unix(0, *f.ModTime).Unix() == time.Unix(0, found.ModTime).Unix()
	isOneFile := hardLinks == nil || found.ID == s.findings[hardLinks[0]].ID
	hasItsNames := int(found.Names) == max(1, len(hardLinks)) && isOneFile
	return found.Mode == f.Mode && hasItsTime && hasItsNames
}

// groupHardLinks finds the hard links in a sorted list of count items. For each
// file with several names, it maps the first name to the indexes of all its
// names. names returns item i's path, and the first path of the same file.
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

// ReadForReuse starts to hash the installed files and the files of download, so that Has can find
// them by content. download may be nil. Meanwhile the caller can judge an index's entries, but it
// must call Has or Wait before it uses the Survey or changes the download in any other way.
func (s *Survey) ReadForReuse(ctx context.Context, download *Download) {
	s.reading.Go(func() {
		// Reading fails only if ctx is cancelled, and that ends the run too.
		_ = s.readOnce(ctx)
		s.spares = findSpares(download)
		_ = receipt.ExamineAll(ctx, len(s.spares), func(e *receipt.Examiner, i int) {
			s.spares[i].Finding = e.Read(s.spares[i].path, receipt.Finding{})
		})
		s.byContent, s.digests = s.placesByContent(), nil
	})
}

// Wait returns once ReadForReuse has read all files.
func (s *Survey) Wait() { s.reading.Wait() }

func findSpares(download *Download) (spares []spare) {
	if download == nil {
		return nil
	}
	retired, staged := filepath.Join(download.Path, spareName), filepath.Join(download.Path, stageName)
	for _, path := range append(filesIn(retired), filesIn(staged)...) {
		spares = append(spares, spare{path: path})
	}
	return spares
}

// placesByContent prefers a spare, which can be moved, to an installed file, which must be copied.
func (s *Survey) placesByContent() map[archive.ContentHash]place {
	places := make(map[archive.ContentHash]place, len(s.findings)+len(s.spares))
	for i := range s.findings {
		if s.findings[i].IsRead {
			places[s.findings[i].Hash] = place{index: int32(i)}
		}
	}
	for i := range s.spares {
		if s.spares[i].IsRead {
			places[s.spares[i].Hash] = place{isSpare: true, index: int32(i)}
		}
	}
	return places
}

// Has reports whether an entry's content need not be fetched, because a file on
// disk has it or the entry is empty. Call ReadForReuse first.
func (s *Survey) Has(info archive.Info) bool {
	s.Wait()
	_, ok := s.byContent[s.hashOf(info)]
	return ok || info.Size == 0
}

// NeedsCopy reports whether reusing a content under name takes more disk space.
// It does not if the content is already installed under that name, or is a
// spare that can be moved.
func (s *Survey) NeedsCopy(name string, info archive.Info) bool {
	hash, installed := s.hashOf(info), s.at(name)
	return !s.byContent[hash].isSpare && (installed == nil || installed.Hash != hash)
}

// locate returns a file on disk with the given content hash. Has must have
// returned true for that hash.
func (s *Survey) locate(hash archive.ContentHash) (path string, found *receipt.Finding) {
	at := s.byContent[hash]
	if at.isSpare {
		return s.spares[at.index].path, &s.spares[at.index].Finding
	}
	return s.pathOf(int(at.index)), &s.findings[at.index]
}

// realDirectories caches which paths of a tree are directories that are reached
// without following a symlink. If the user has replaced an installed directory
// with a symlink, the files behind it are the user's.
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

// checkSearchable fails if dir lacks search permission. Its files would
// otherwise appear to be missing.
func checkSearchable(dir string) error {
	_, err := os.Lstat(dir + string(filepath.Separator) + ".")
	return err
}
