package bundle

import (
	"path"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// The limits of Linux, in bytes.
const (
	maxFileName = 255
	maxPath     = 4095
)

// checkShape refuses a bundle that tar could not unpack.
func (d *draft) checkShape(move plan.Move) error {
	if d.tree.At(receipt.BundlePath) != nil {
		return fault.Usage("%s would take the place of the bundle's list", d.tree.At(receipt.BundlePath).Disk).
			WithHint(`give the programs as APP; "rocm-prune rebundle" takes an earlier bundle`)
	}
	for _, name := range append(d.tree.Names(), receipt.BundlePath) {
		if err := d.checkParents(name); err != nil {
			return err
		}
		moved, _ := move.Name(name)
		for part := range strings.SplitSeq(moved, "/") {
			if len(part) > maxFileName || len(moved) > maxPath {
				return fault.Unfit("the path of %s is too long to unpack: Linux allows %d bytes, and %d for each name in it", path.Base(name), maxPath, maxFileName).
					WithHint("shorten --prefix, or that path")
			}
		}
	}
	return nil
}

func (d *draft) checkParents(name string) error {
	for dir := tree.Dir(name); dir != ""; dir = tree.Dir(dir) {
		if above := d.tree.At(dir); above != nil && !above.IsDir {
			return fault.Unfit("the bundle cannot hold %s, since %s is not a directory", name, dir).WithHint("rename or remove that")
		}
	}
	return nil
}
