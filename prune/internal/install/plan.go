package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A switchPlan is all that must happen to the directory. Making it changes nothing
// there, and finds every obstacle that can be found beforehand.
type switchPlan struct {
	steps    []step
	replaces bool     // something that is there now will go
	saved    []string // files that the user has changed, and that are saved before they are replaced
	savedDir string
	left     []string        // files that the user has changed, and that the new install lacks
	foreign  map[string]bool // directories that the new install shares with the user

	differences map[string]error // of the old install's files from their receipt
}

// manners says how a switch treats what the next install lacks.
type manners struct {
	keepsOld       bool // the files of the old install stay
	replacesOthers bool // a user's file that is in the way goes
	savesOthers    bool // it is saved instead
}

func (in *Install) manners() manners {
	return manners{keepsOld: in.Merge && !in.IsUpgrade, replacesOthers: in.Merge && !in.IsUpgrade, savesOthers: in.Merge && in.IsUpgrade}
}

type switchPlanner struct {
	*Install
	switchPlan
	manners
	next *Receipt
	dirs realDirectories

	opened   map[string]fs.FileMode // directories whose content changes, with their modes
	gone     map[string]bool
	asideDir string // where replaced files wait until the switch is complete
}

func (in *Install) planSwitch(ctx context.Context, next *Receipt, m manners) (*switchPlan, error) {
	p := &switchPlanner{
		Install: in, next: next, manners: m, dirs: newRealDirectories(in.path),
		opened: map[string]fs.FileMode{}, gone: map[string]bool{},
	}
	p.foreign, p.replaces, p.savedDir = map[string]bool{}, in.old != nil, in.unusedSavedDir()
	p.differences = map[string]error{}
	var err error
	if p.asideDir, err = os.MkdirTemp(in.workspace.Path(""), "old"); err != nil {
		return nil, err
	}
	if err := p.compareOld(ctx); err != nil {
		return nil, err
	}
	if err := p.removeStale(); err != nil {
		return nil, err
	}
	if err := p.moveIn(""); err != nil {
		return nil, err
	}
	p.addModes()
	p.addTimes()
	return &p.switchPlan, nil
}

func (in *Install) unusedSavedDir() string {
	for n := 1; ; n++ {
		dir := path.Join(OwnDir, "saved", fmt.Sprint(n))
		if _, err := os.Lstat(in.disk(dir)); err != nil {
			return dir
		}
	}
}

func (p *switchPlanner) compareOld(ctx context.Context) error {
	if p.old == nil {
		return nil
	}
	for _, f := range p.old.Files {
		if f.Type == Directory && p.dirs.has(string(f.Path)) {
			if err := checkSearchable(p.disk(string(f.Path))); err != nil {
				return p.obstacle(string(f.Path), err)
			}
		}
	}
	differences, err := CompareAll(ctx, p.old.Files, Content, p.dirs.place)
	for i, difference := range differences {
		if !errors.Is(difference, ErrMode) {
			p.differences[string(p.old.Files[i].Path)] = difference
		}
	}
	return err
}

// isOurs reports whether a path is as the old install left it.
func (p *switchPlanner) isOurs(name string) bool {
	return p.old.Find(name) != nil && p.differences[name] == nil
}

// removeStale plans the end of what the old install had and the new one has not.
func (p *switchPlanner) removeStale() error {
	if p.old == nil || p.keepsOld {
		return nil
	}
	for _, f := range slices.Backward(p.old.Files) {
		name := string(f.Path)
		switch difference := p.differences[name]; {
		case p.next.Find(name) != nil, errors.Is(difference, ErrMissing):
		case difference != nil:
			p.left = append(p.left, name)
		case p.next.isBelowAFile(name): // it goes with its directory
		case f.Type == Directory:
			if err := p.open(tree.Dir(name)); err != nil {
				return err
			}
			p.steps = append(p.steps, p.removeDirectoryStep(name))
		default:
			if err := p.setAside(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// isBelowAFile reports whether r has a file or link in the place of a directory above name.
func (r *Receipt) isBelowAFile(name string) bool {
	for dir := tree.Dir(name); dir != ""; dir = tree.Dir(dir) {
		if above := r.Find(dir); above != nil && above.Type != Directory {
			return true
		}
	}
	return false
}

// moveIn plans the moves of what is still staged in a directory, whole subtrees where it can.
func (p *switchPlanner) moveIn(dir string) error {
	entries, err := os.ReadDir(p.staged(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		there, _ := os.Lstat(p.disk(name)) // nil if there is none
		if there != nil && there.IsDir() && entry.IsDir() {
			p.foreign[name] = p.old.Find(name) == nil
			err = p.moveIn(name)
		} else {
			err = p.move(name, there, entry.IsDir())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *switchPlanner) move(name string, there fs.FileInfo, isDir bool) error {
	if err := p.open(tree.Dir(name)); err != nil {
		return err
	}
	if there != nil {
		if err := p.makeWay(name, there.IsDir() || isDir); err != nil {
			return err
		}
		p.replaces = true
	}
	p.steps = append(p.steps, p.moveStep(name, p.staged(name), p.disk(name)))
	return nil
}

// makeWay plans what becomes of the thing that has the name of a staged one.
func (p *switchPlanner) makeWay(name string, involvesDirectory bool) error {
	inTheWay := fault.Failed("%s is in the way, and is not from rocm-prune", filepath.Join(p.Dir, name))
	successor := p.next.Find(name)
	switch {
	case involvesDirectory && !p.holdsOnlyOurs(name):
		return inTheWay.WithHint("move it away")
	case involvesDirectory, p.isOurs(name), successor != nil && successor.Compare(p.disk(name)) == nil:
		return p.setAside(name)
	case p.old.Find(name) != nil, p.savesOthers:
		p.saved = append(p.saved, name)
		p.steps = append(p.steps, p.saveStep(name, p.disk(path.Join(p.savedDir, name))))
		return p.checkMovable(name)
	case p.replacesOthers:
		return p.setAside(name)
	}
	return inTheWay.WithHint("move it away, or add --merge to replace it")
}

// holdsOnlyOurs reports whether all at and below name is as we installed it.
func (p *switchPlanner) holdsOnlyOurs(name string) bool {
	return filepath.WalkDir(p.disk(name), func(disk string, _ fs.DirEntry, err error) error {
		relative, relErr := filepath.Rel(p.path, disk)
		if !p.isOurs(filepath.ToSlash(relative)) {
			return fs.ErrExist
		}
		return errors.Join(err, relErr)
	}) == nil
}

func (p *switchPlanner) setAside(name string) error {
	if err := p.open(tree.Dir(name)); err != nil {
		return err
	}
	if p.dirs.has(name) { // a directory that moves is written to, for its ..
		if err := p.open(name); err != nil {
			return err
		}
	}
	p.gone[name] = true
	p.steps = append(p.steps, p.moveStep(name, p.disk(name), filepath.Join(p.asideDir, fmt.Sprint(len(p.steps)))))
	return p.checkMovable(name)
}

func (p *switchPlanner) checkMovable(name string) error {
	return p.obstacle(name, checkMovable(p.disk(name), p.workspace.Path("")))
}

// open makes sure that the content of a directory can change. One of ours is made
// writable for the time of the switch.
func (p *switchPlanner) open(dir string) error {
	if _, done := p.opened[dir]; done {
		return nil
	}
	info, err := os.Stat(p.disk(dir))
	if err != nil {
		return p.obstacle(dir, err)
	}
	p.opened[dir] = info.Mode()
	isOurs := p.old.Find(dir) != nil || p.next.Find(dir) != nil && !p.foreign[dir]
	return p.obstacle(dir, checkWritable(p.disk(dir), p.workspace.Path(""), isOurs))
}

func (p *switchPlanner) obstacle(name string, err error) error {
	if err == nil {
		return nil
	}
	remedy := "unmount it, or choose another directory"
	if errors.Is(err, fs.ErrPermission) {
		remedy = "make it yours and writable, as with sudo chown -R and chmod u+rwx"
	}
	return fault.Failed("cannot update %s: %w; nothing has been changed", filepath.Join(p.Dir, name), fault.Bare(err)).WithHint("%s", remedy)
}

// settleFiles makes next the receipt of the directory as it will be. A directory that
// the user had keeps its mode and is never removed, and a merge keeps the old files.
func (in *Install) settleFiles(next *Receipt, p *switchPlan) {
	files := slices.DeleteFunc(slices.Clone(next.Files), func(f File) bool { return p.foreign[string(f.Path)] })
	if in.manners().keepsOld && in.old != nil {
		for _, f := range in.old.Files {
			name := string(f.Path)
			if exists(in.disk(name)) && next.Find(name) == nil && !next.isBelowAFile(name) {
				files, next.Options.Merge = append(files, f), true
			}
		}
	}
	next.Files = files
	next.Sort()
}
