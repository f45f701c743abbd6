package stage

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/rules"
)

// findWrapper returns the directory around ROCm, with its slash, or "" if there
// is none, or if stripping it would lose a file.
func findWrapper(files []archive.Unpacked) string {
	first := slices.IndexFunc(files, func(f archive.Unpacked) bool {
		return f.Kind != archive.Directory && f.Kind != archive.Symlink
	})
	if first < 0 {
		return ""
	}
	for _, wrapper := range rules.WrappersOf(files[first].Path) {
		wouldBeLost := func(f archive.Unpacked) bool {
			isAbove := strings.HasPrefix(wrapper, f.Path+"/")
			return !strings.HasPrefix(f.Path, wrapper) && !isAbove && !isLinkBesideCore(f, wrapper)
		}
		if !slices.ContainsFunc(files, wouldBeLost) {
			return wrapper
		}
	}
	return ""
}

// isLinkBesideCore reports whether f is one of the links, such as rocm/lib, that
// only lead into a wrapper such as rocm/core-10.2/.
func isLinkBesideCore(f archive.Unpacked, wrapper string) bool {
	parent, name := path.Split(strings.TrimSuffix(wrapper, "/"))
	dir, _ := path.Split(f.Path)
	return f.Kind == archive.Symlink && dir == parent && strings.HasPrefix(name, "core-")
}

// stripWrapper makes the wrapper directory the new stage, if the stage holds
// nothing else.
func (tx *Transaction) stripWrapper(files []archive.Unpacked) ([]archive.Unpacked, error) {
	if !tx.StripWrapper {
		return files, nil
	}
	wrapper := findWrapper(files)
	if wrapper == "" {
		return files, nil
	}
	inside := slices.DeleteFunc(files, func(f archive.Unpacked) bool { return !strings.HasPrefix(f.Path, wrapper) })
	for i := range inside {
		inside[i].Path = inside[i].Path[len(wrapper):]
		inside[i].SameFileAs = strings.TrimPrefix(inside[i].SameFileAs, wrapper)
	}
	// Park the stage among the spares, so that a kill between the two renames loses no download.
	outer, err := tx.retireStage()
	if err != nil {
		return nil, err
	}
	return inside, osfile.Rename(filepath.Join(outer, wrapper), tx.staged(""))
}
