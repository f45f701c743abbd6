package inplace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/rules"
)

// deleteAll deletes the dropped entries, and returns how many bytes that has freed. It goes through an os.Root, so
// that no link which appears meanwhile can lead it out of dir.
func deleteAll(ctx context.Context, dir string, job pipeline.Job, dropped []plan.Decision) (freed int64, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, fault.Writing(dir, err)
	}
	defer root.Close()
	for i, d := range inSafeOrder(dir, job.Filter, dropped) {
		if ctx.Err() != nil {
			job.Warn(fmt.Sprintf("%d of %d entries are deleted; the same command deletes the rest", i, len(dropped)))
			return freed, context.Cause(ctx)
		}
		path := filepath.Join(dir, d.Name)
		before, _ := osfile.Lstat(path) // zero if it is gone
		err := root.Remove(filepath.FromSlash(d.Name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case errors.Is(err, fs.ErrExist): // a directory stays while it holds a kept file
		case err != nil:
			return freed, fault.Failed("cannot delete %s: %w", path, fault.Bare(err)).
				WithHint("fix the cause and run the same command again, which deletes the rest")
		case before.Mode.IsRegular() && before.Names <= 1:
			freed += before.Size
		}
	}
	return freed, nil
}

// inSafeOrder sorts the deletions so that, wherever a run is stopped, the same command deletes exactly the rest.
//
// A symlink that dangles is kept. So with a -> b -> f, a goes before b, and b before f. The stores go after all
// other files, since they show that the directory is a ROCm. Last go the files that show it to have the targets.
func inSafeOrder(dir string, filter *rules.Filter, dropped []plan.Decision) []plan.Decision {
	var links, files, stores, selected, dirs []plan.Decision
	hops := map[string]int{}
	for _, d := range dropped {
		switch {
		case d.Kind == archive.Symlink:
			links, hops[d.Name] = append(links, d), countHops(dir, d.Name)
		case d.Kind == archive.Directory:
			dirs = append(dirs, d)
		case d.Target != "" && filter.Selects(d.Target):
			selected = append(selected, d)
		case d.Store != "":
			stores = append(stores, d)
		default:
			files = append(files, d)
		}
	}
	slices.SortStableFunc(links, func(a, b plan.Decision) int { return hops[b.Name] - hops[a.Name] })
	slices.SortFunc(dirs, func(a, b plan.Decision) int { return strings.Compare(b.Name, a.Name) }) // innermost first
	return slices.Concat(links, files, stores, selected, dirs)
}

// countHops returns how many symlinks lie on the way from a name to its destination.
func countHops(dir, name string) (hops int) {
	osfile.Follow(name, func(name string) osfile.Step {
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		if err != nil {
			return osfile.Step{}
		}
		link, _ := os.Readlink(path) // "" unless it is a symlink
		if link != "" {
			hops++
		}
		return osfile.Step{Exists: true, IsDir: info.IsDir(), Link: filepath.ToSlash(link)}
	})
	return hops
}
