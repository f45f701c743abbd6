package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// plan makes sure that the staged files can move in without harming a user's, and
// makes next the receipt of the directory as it will be. It reports whether
// anything that is there now will go.
func (in *Install) plan(next *Receipt) (replaces bool, err error) {
	present := map[string]bool{"": true} // directories that are both staged and there
	var files []File
	for _, f := range next.Files {
		name := string(f.Path)
		var there fs.FileInfo
		if present[tree.Dir(name)] {
			there, _ = os.Lstat(in.disk(name)) // nil if there is none
		}
		switch {
		case there == nil:
		case there.IsDir() && f.Type == Directory:
			present[name] = true
			ours := in.old.Find(name) != nil
			if err := checkMoveInto(in.disk(name), in.path, ours); err != nil {
				return false, fault.Writing(filepath.Join(in.Dir, name), err)
			}
			if !ours {
				continue // it keeps its mode, and is never removed
			}
		case in.mayReplace(&f, there):
			replaces = true
		default:
			remedy := "move it away, or add --merge to replace it"
			if there.IsDir() || f.Type == Directory {
				remedy = "move it away"
			}
			return false, fault.Failed("%s is in the way, and is not from rocm-prune", filepath.Join(in.Dir, name)).WithHint("%s", remedy)
		}
		files = append(files, f)
	}
	if in.Merge && in.old != nil {
		for _, f := range in.old.Files {
			if next.Find(string(f.Path)) == nil && in.survives(&f, next) {
				files = append(files, f)
			}
		}
	}
	next.Files = files
	next.Sort()
	return replaces || in.old != nil, nil
}

// mayReplace reports whether what is there may make way for f.
func (in *Install) mayReplace(f *File, there fs.FileInfo) bool {
	name := string(f.Path)
	if there.IsDir() || f.Type == Directory {
		return in.holdsOnlyOurs(name)
	}
	return in.Merge || in.old.Find(name) != nil || f.Compare(in.disk(name)) == nil
}

// holdsOnlyOurs reports whether all at and below name is as we installed it.
func (in *Install) holdsOnlyOurs(name string) bool {
	return filepath.WalkDir(in.disk(name), func(disk string, _ fs.DirEntry, err error) error {
		relative, relErr := filepath.Rel(in.path, disk)
		f := in.old.Find(filepath.ToSlash(relative))
		if f == nil {
			return fs.ErrExist
		}
		return errors.Join(err, relErr, f.Compare(disk))
	}) == nil
}

// survives reports whether a file of the old install is still there after a merge.
func (in *Install) survives(f *File, next *Receipt) bool {
	for dir := tree.Dir(string(f.Path)); dir != ""; dir = tree.Dir(dir) {
		if above := next.Find(dir); above != nil && above.Type != Directory {
			return false
		}
	}
	_, err := os.Lstat(in.disk(string(f.Path)))
	return err == nil
}
