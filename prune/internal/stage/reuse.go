package stage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// reuse adds a file whose content is already on disk, according to the Survey.
// For now the stage only records the entry. Commit decides whether the file can
// stay in place, because that depends on all of its hard links.
func (tx *Transaction) reuse(h archive.Header) error {
	h.ContentHash = tx.Survey.hashOf(h.Info)
	_, found := tx.Survey.locate(h.ContentHash)
	return tx.unpacker.Adopt(h, found.CRC32)
}

// A reusedFile lists all names (hard links) of one file that was added with
// reuse.
type reusedFile []*archive.Unpacked

func reusedFiles(files []archive.Unpacked) (reused []reusedFile) {
	links := groupHardLinks(len(files), func(i int) (string, string) { return files[i].Path, files[i].SameFileAs })
	for i := range files {
		switch group := links[firstOf(files[i].Path, files[i].SameFileAs)]; {
		case !files[i].IsAdopted:
		case group == nil:
			reused = append(reused, reusedFile{&files[i]})
		case group[0] == i:
			var names reusedFile
			for _, member := range group {
				names = append(names, &files[member])
			}
			reused = append(reused, names)
		}
	}
	return reused
}

// placeReused returns the reused files that stay in place. It puts all others into the stage,
// and clears their IsAdopted.
func (tx *Transaction) placeReused(ctx context.Context, files []archive.Unpacked) (staying []reusedFile, err error) {
	p := placer{Transaction: tx, user: int32(os.Geteuid()), spares: tx.Survey.separateSpares()}
	changedDirs := map[string]bool{}
	for _, names := range reusedFiles(files) {
		if tx.canStay(names, p.user) {
			staying = append(staying, names)
			continue
		}
		if err := cmp.Or(context.Cause(ctx), p.stage(names)); err != nil {
			return nil, err
		}
		for _, name := range names {
			name.IsAdopted, changedDirs[tree.Dir(name.Path)] = false, true
		}
	}
	for _, f := range files {
		if changedDirs[f.Path] {
			_ = os.Chtimes(tx.staged(f.Path), time.Time{}, f.ModTime) // not every file system has times
		}
	}
	return staying, nil
}

// canStay reports whether the installed file is what a fresh install would have under these
// names, or can be made so. A mode or time belongs to all hard links of a file, so the file must
// have no other names, in the install or outside it.
func (tx *Transaction) canStay(names reusedFile, user int32) bool {
	first := tx.Survey.at(names[0].Path)
	for _, name := range names {
		found := tx.Survey.at(name.Path)
		if found == nil || found.Hash != name.ContentHash || found.ID != first.ID || int(found.Names) != len(names) {
			return false
		}
	}
	return first.HasAttributes(names[0].Mode, names[0].ModTime.UnixNano()) || first.Owner == user || user == 0
}

// checkStaying makes sure that no file which is to stay has changed since it was first read.
func (tx *Transaction) checkStaying(staying []reusedFile) error {
	user := int32(os.Geteuid())
	for _, names := range staying {
		if !tx.canStay(names, user) {
			return changedMeanwhile(filepath.Join(tx.Dir, names[0].Path))
		}
	}
	return nil
}

func changedMeanwhile(path string) error {
	return fault.Failed("%s was changed during the run", path).WithHint("run again")
}

// separateSpares returns the spares by content. Of spares that are hard links to one file, it deletes
// all but the last, which locate knows. That name can then be moved instead of copied.
func (s *Survey) separateSpares() map[archive.ContentHash][]*spare {
	byContent, isListed := map[archive.ContentHash][]*spare{}, map[osfile.FileID]bool{}
	for i := range slices.Backward(s.spares) {
		spare := &s.spares[i]
		if spare.Names > 1 && isListed[spare.ID] && os.Remove(spare.path) == nil {
			continue
		}
		byContent[spare.Hash], isListed[spare.ID] = append(byContent[spare.Hash], spare), true
	}
	return byContent
}

// A placer puts reused files into the stage.
type placer struct {
	*Transaction
	user   int32
	spares map[archive.ContentHash][]*spare // the spares that have not been tried yet
}

func (p *placer) stage(names reusedFile) error {
	first := names[0]
	if !p.moveSpare(first) {
		from, _ := p.Survey.locate(first.ContentHash)
		if err := p.copyFile(from, first); err != nil {
			return err
		}
	}
	for _, name := range names[1:] {
		if os.Link(p.staged(first.Path), p.staged(name.Path)) == nil {
			continue
		}
		name.SameFileAs = "" // this file system has no hard links
		if err := p.copyFile(p.staged(first.Path), name); err != nil {
			return err
		}
	}
	return nil
}

// moveSpare moves a spare with f's content to f's place in the stage, and
// reports whether it succeeded. It skips spares that have other hard links,
// since two separate files could end up sharing one inode.
func (p *placer) moveSpare(f *archive.Unpacked) bool {
	for len(p.spares[f.ContentHash]) > 0 {
		s := p.spares[f.ContentHash][0]
		p.spares[f.ContentHash] = p.spares[f.ContentHash][1:]
		now := p.examiner.Read(s.path, s.Finding)
		isMovable := now.Hash == f.ContentHash && now.Names == 1 && now.Owner == p.user
		if isMovable && osfile.RenameNew(s.path, p.staged(f.Path)) == nil {
			s.path = p.staged(f.Path)                           // later copies of this content read it from here
			_ = osfile.SetAttributes(s.path, f.Mode, f.ModTime) // not every file system has modes and times
			return true
		}
	}
	return false
}

func (p *placer) copyFile(from string, f *archive.Unpacked) error {
	crc, err := osfile.Copy(from, p.staged(f.Path), f.Mode, f.ModTime)
	if errors.Is(err, fs.ErrNotExist) || err == nil && crc != f.CRC32 {
		return changedMeanwhile(from)
	}
	return err
}
