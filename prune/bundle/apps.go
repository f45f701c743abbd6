package bundle

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// checkNotInput refuses an output path that would overwrite an input: the directory dir or one of
// the Apps.
func (b *bundler) checkNotInput(role, dir string) error {
	inputs := []osfile.Use{{Role: role, Path: dir}}
	for _, app := range b.Apps {
		inputs = append(inputs, osfile.Use{Role: app, Path: app})
	}
	return osfile.CheckDistinct(inputs, []osfile.Use{b.destination.Use()})
}

// addApps adds the user's files to the bundle's program directory. It skips the path output, where
// an earlier run may have left a bundle among those files.
func (d *draft) addApps(apps []string, output string) error {
	for _, app := range apps {
		node, err := follow(app)
		switch {
		case err != nil || node == nil:
			return fault.Usage("cannot bundle %s: it is not a file or directory that can be read", app).WithHint("check the path, and build first")
		case node.IsDir:
			err = d.addAppDirectory(app, output)
		default:
			err = d.addApp(path.Join(d.layout.programDir(), filepath.Base(app)), node)
		}
		if err != nil {
			return err
		}
	}
	d.linkSonames()
	return nil
}

func follow(disk string) (*tree.Node, error) {
	return tree.Stat(disk, func() (fs.FileInfo, error) { return os.Stat(disk) })
}

func (d *draft) addAppDirectory(dir, output string) error {
	apps, err := tree.Read(dir)
	if err != nil {
		return err
	}
	for _, name := range apps.NamesWithout(output) {
		node := apps.At(name)
		// A link to a file elsewhere would dangle on the user's machine.
		if _, inside := apps.Resolve(name); inside == nil {
			if outside, _ := follow(node.Disk); outside.IsFile() {
				node = outside
			}
		}
		if node.Link != "" {
			node = &tree.Node{Link: withVisiblePackDir(node.Link), Disk: node.Disk}
		}
		if err := d.addApp(path.Join(d.layout.programDir(), withVisiblePackDir(name)), node); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) addApp(name string, node *tree.Node) error {
	if other := d.tree.At(name); other != nil && other.Disk != node.Disk && (!other.IsDir || !node.IsDir) {
		return fault.Usage("%s and %s would both be %s", other.Disk, node.Disk, name).WithHint("leave one out")
	}
	d.tree.Add(name, node)
	if !node.IsDir {
		d.files[name] = new(origin)
	}
	return nil
}

// linkSonames adds a symlink from the soname to each library that lacks one, such as
// libatomic.so.1 -> libatomic.so.1.2.0. The loader looks for the soname.
func (d *draft) linkSonames() {
	for name, o := range d.binaries() {
		if link := path.Join(tree.Dir(name), o.Soname); strings.HasPrefix(path.Base(name), o.Soname+".") && d.tree.At(link) == nil {
			d.addLink(link, name)
		}
	}
}

func (d *draft) addLink(name, dest string) {
	d.tree.Add(name, &tree.Node{Link: tree.Relative(tree.Dir(name), dest)})
	d.files[name] = new(origin)
}

// linkHostLibraries handles a library that the user has added, such as libatomic, and that a ROCm
// library needs but cannot find in the program directory. It adds a symlink in a directory that
// the ROCm library does search.
func (d *draft) linkHostLibraries() {
	for name, o := range d.binaries() {
		for _, needed := range o.Needed {
			given := path.Join(d.layout.programDir(), needed)
			if o.Windows || d.files[name].source == "" || d.files[given] == nil || d.files[given].source != "" || d.loader.Find(o, name, needed) != "" {
				continue
			}
			if dir, ok := d.firstDirectory(d.loader.Dirs(o, name)); ok && d.tree.At(path.Join(dir, needed)) == nil {
				d.addLink(path.Join(dir, needed), given)
			}
		}
	}
}

// firstDirectory returns the first of dirs that exists in the bundle, or else the first that could
// be created there.
func (d *draft) firstDirectory(dirs []string) (found string, ok bool) {
	for _, dir := range dirs {
		resolved, node := d.tree.Resolve(dir)
		switch {
		case node != nil && node.IsDir:
			return resolved, true
		case node == nil && !ok && resolved != "" && resolved == path.Clean(dir):
			found, ok = resolved, true
		}
	}
	return found, ok
}
