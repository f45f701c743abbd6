package bundle

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// checkNotInput refuses an output that would take the place of what it is made from.
func (b *bundler) checkNotInput(destination *setup.Destination) error {
	inputs := []osfile.Use{{Role: "--rocm", Path: b.ROCm}}
	for _, app := range b.Apps {
		inputs = append(inputs, osfile.Use{Role: app, Path: app})
	}
	return osfile.CheckDistinct(inputs, []osfile.Use{destination.Use()})
}

// addApps puts the user's files into bin.
func (b *bundler) addApps() error {
	for _, app := range b.Apps {
		node, err := follow(app)
		switch {
		case err != nil || node == nil:
			return fault.Usage("cannot bundle %s: it is not a file or directory that can be read", app).WithHint("check the path, and build first")
		case node.IsDir:
			err = b.addAppDirectory(app)
		default:
			err = b.addApp("bin/"+filepath.Base(app), node)
		}
		if err != nil {
			return err
		}
	}
	if b.tree.At("bin") == nil {
		return fault.Usage("there is nothing to bundle in %s", strings.Join(b.Apps, ", ")).WithHint("check the path, and build first")
	}
	return nil
}

func follow(disk string) (*tree.Node, error) {
	return tree.Stat(disk, func() (fs.FileInfo, error) { return os.Stat(disk) })
}

func (b *bundler) addAppDirectory(dir string) error {
	apps, err := tree.Read(dir)
	if err != nil {
		return err
	}
	// The bundle of an earlier run may lie among the programs.
	earlier, _ := os.Stat(b.OutputFile + b.Directory)
	skipped := "\x00"
	for _, name := range apps.Names() {
		node := apps.At(name)
		if info, _ := os.Lstat(node.Disk); earlier != nil && info != nil && os.SameFile(earlier, info) {
			skipped = name + "/"
		}
		if strings.HasPrefix(name+"/", skipped) {
			continue
		}
		// A link to a file elsewhere would dangle on the user's machine.
		if _, inside := apps.Resolve(name); inside == nil {
			if outside, _ := follow(node.Disk); outside.IsFile() {
				node = outside
			}
		}
		if err := b.addApp(path.Join("bin", name), node); err != nil {
			return err
		}
	}
	return nil
}

func (b *bundler) addApp(name string, node *tree.Node) error {
	if other := b.tree.At(name); other != nil && other.Disk != node.Disk && (!other.IsDir || !node.IsDir) {
		return fault.Usage("%s and %s would both be %s", other.Disk, node.Disk, name).WithHint("leave one out")
	}
	b.tree.Add(name, node)
	return nil
}
