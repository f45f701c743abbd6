package bundle

import (
	"path/filepath"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// directoriesByDisk maps the real path of each directory on disk to the bundle's directory that
// received its files.
func (d *draft) directoriesByDisk() map[string]string {
	moved, seen := map[string]string{}, map[string]bool{}
	for _, name := range d.tree.Names() {
		node := d.tree.At(name)
		if node.IsDir && node.Disk != "" {
			moved[d.machine.Tree.RealPath(node.Disk)] = name
		}
		if parent := filepath.Dir(node.Disk); node.Disk != "" && !seen[parent] {
			seen[parent], moved[d.machine.Tree.RealPath(parent)] = true, tree.Dir(name)
		}
	}
	delete(moved, "")
	return moved
}

// translate returns the run path that one of the user's binaries needs in the bundle. An entry
// that led to files which are now bundled is pointed at their new directory. An entry that leads
// out of the bundle is removed.
func (d *draft) translate(o *object.Object, name string, moved map[string]string) (runPath []string) {
	disk := d.machine.Tree.RealPath(d.tree.At(name).Disk)
	for _, entry := range o.OwnPath() {
		inBundle := d.loader.Expand([]string{entry}, name)
		meant, hasMoved := "", false
		for _, dir := range d.machine.Expand([]string{entry}, disk) {
			meant, hasMoved = moved[d.machine.Tree.RealPath(tree.OnDisk(dir))]
		}
		isRight := false
		if len(inBundle) > 0 {
			reached, node := d.tree.Resolve(inBundle[0])
			isRight = node != nil && reached == meant
			// A directory that is not there yet may be meant for the user's plug-ins.
			if node != nil || reached != "" && !hasMoved {
				runPath = withEntry(runPath, entry)
			}
		}
		if hasMoved && !isRight {
			runPath = withEntry(runPath, loader.FromOrigin(name, meant))
		}
	}
	return runPath
}
