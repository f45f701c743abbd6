package stage

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A switchPlan lists the steps that turn the old install into the new. Planning
// changes nothing on disk, and finds every obstacle that can be found in
// advance.
type switchPlan struct {
	steps   []step
	left    []string        // files that the user has changed, and that the new install lacks
	foreign map[string]bool // directories that the new install shares with the user
}

type switchPlanner struct {
	*Transaction
	switchPlan
	merging Merging // decides what happens to the old install's files, and to the user's files that are in the way
	next    *receipt.Receipt
	dirs    realDirectories

	opened map[string]fs.FileMode // directories whose content changes, with their modes
	gone   map[string]bool        // old paths that are moved away
	stale  map[string]string      // old paths that the new install lacks, keyed by their lower-case form
	kept   map[string]bool        // stale directories that stay, with their name in another case
}

// planSwitch plans the switch to next. The Survey must be up to date.
func (tx *Transaction) planSwitch(next *receipt.Receipt, merging Merging) (*switchPlan, error) {
	p := &switchPlanner{
		Transaction: tx, switchPlan: switchPlan{foreign: map[string]bool{}},
		merging: merging, next: next, dirs: tx.Survey.dirs,
		opened: map[string]fs.FileMode{}, gone: map[string]bool{}, stale: map[string]string{}, kept: map[string]bool{},
	}
	for _, f := range tx.Survey.files {
		if name := string(f.Path); f.Type == receipt.Directory && p.dirs.has(name) {
			if err := checkSearchable(p.disk(name)); err != nil {
				return nil, p.obstacle(name, err)
			}
		}
	}
	staleDirs, err := p.removeStaleFiles()
	if err != nil {
		return nil, err
	}
	if err := p.moveIn(""); err != nil {
		return nil, err
	}
	for _, name := range staleDirs {
		if !p.kept[name] {
			p.add(&removeDirectory{path: name})
		}
	}
	p.addModes()
	p.addTimes()
	return &p.switchPlan, nil
}

func (p *switchPlanner) add(s step) { p.steps = append(p.steps, s) }

// isOurs reports whether a path is as the old install left it.
func (p *switchPlanner) isOurs(name string) bool {
	found := p.Survey.at(name)
	return found != nil && found.HasItsContent()
}

// removeStaleFiles plans the removal of files that are in the old install but
// not in the new. It returns the stale directories, innermost first.
func (p *switchPlanner) removeStaleFiles() (dirs []string, err error) {
	if p.merging.KeepsOldFiles() {
		return nil, nil
	}
	for i, f := range slices.Backward(p.Survey.files) {
		name, found := string(f.Path), &p.Survey.findings[i]
		if !found.Exists || p.next.Find(name) != nil {
			continue
		}
		p.stale[strings.ToLower(name)] = name
		switch {
		case !found.HasItsContent():
			p.left = append(p.left, name)
		case p.next.IsBelowAFile(name): // it is moved away together with its directory
		case f.Type == receipt.Directory:
			dirs, err = append(dirs, name), p.open(tree.Dir(name))
		default:
			err = p.moveAway(name, setAside(name))
		}
		if err != nil {
			return nil, err
		}
	}
	return dirs, nil
}

// moveIn plans the moves of everything that is staged below dir. Where
// possible, a whole subtree moves in one rename.
func (p *switchPlanner) moveIn(dir string) error {
	entries, err := os.ReadDir(p.staged(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		there := receipt.Stat(p.disk(name))
		oldName := p.spellingOnDisk(name, there)
		if there.Mode.IsDir() && entry.IsDir() {
			err = p.mergeDirectory(name, oldName)
		} else {
			err = p.moveInWhole(name, oldName, there, entry.IsDir())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// spellingOnDisk returns the old install's name for what a new name leads to. The two differ if a
// release changes the case of a name, and the file system ignores case, as on Windows.
func (p *switchPlanner) spellingOnDisk(name string, there receipt.Finding) string {
	old, isStale := p.stale[strings.ToLower(name)]
	if isStale && there.Exists && p.Receipt.Find(name) == nil && p.Survey.at(old).ID == there.ID {
		return old
	}
	return name
}

func (p *switchPlanner) mergeDirectory(name, oldName string) error {
	p.foreign[name] = p.Receipt.Find(oldName) == nil
	if path.Base(oldName) != path.Base(name) {
		p.add(respell{oldName, name})
	}
	if oldName != name {
		p.kept[oldName] = true
	}
	return p.moveIn(name)
}

func (p *switchPlanner) moveInWhole(name, oldName string, there receipt.Finding, isDir bool) error {
	if err := p.open(tree.Dir(name)); err != nil {
		return err
	}
	if there.Exists && !p.gone[oldName] {
		if err := p.makeWay(oldName, there.Mode.IsDir() || isDir); err != nil {
			return err
		}
	}
	p.add(moveIn(name))
	return nil
}

// makeWay plans how to clear an existing path that a staged path will replace,
// or fails if the path is the user's and must not be replaced.
func (p *switchPlanner) makeWay(name string, involvesDirectory bool) error {
	inTheWay := func(remedy string) error {
		return fault.Failed("%s is in the way, and is not from rocm-prune", filepath.Join(p.Dir, name)).
			WithHint("%s", remedy)
	}
	switch {
	case involvesDirectory && !p.holdsOnlyOurs(name):
		return inTheWay("move it away")
	case involvesDirectory, p.isOurs(name), p.examiner.Matches(p.next.Find(name), p.disk(name)):
		return p.moveAway(name, setAside(name))
	case p.Receipt.Find(name) != nil, p.merging == MergeAndSave:
		p.left = slices.DeleteFunc(p.left, func(left string) bool { return left == name })
		return p.moveAway(name, &save{path: name, from: p.disk(name)})
	case p.merging == MergeAndReplace: // the user has asked for it to be replaced
		return p.moveAway(name, discard{name, p.workspace.Path("replaced-" + rand.Text())})
	}
	return inTheWay("move it away, or add --merge to replace it")
}

// holdsOnlyOurs reports whether name and everything below it are unmodified
// files of the old install.
func (p *switchPlanner) holdsOnlyOurs(name string) bool {
	return filepath.WalkDir(p.disk(name), func(disk string, _ fs.DirEntry, err error) error {
		relative, relErr := filepath.Rel(p.path, disk)
		if !p.isOurs(filepath.ToSlash(relative)) {
			return fs.ErrExist
		}
		return errors.Join(err, relErr)
	}) == nil
}

// moveAway adds a step that takes a path out of the install.
func (p *switchPlanner) moveAway(name string, s step) error {
	if err := p.open(tree.Dir(name)); err != nil {
		return err
	}
	// Moving a directory rewrites its ".." entry, so it must be writable.
	if found := p.Survey.at(name); found != nil && found.Mode.IsDir() {
		if err := p.open(name); err != nil {
			return err
		}
	}
	p.gone[name] = true
	p.add(s)
	return p.obstacle(name, checkMovable(p.disk(name), p.workspace.Path("")))
}

// open checks that entries can be added to and removed from dir. A directory of
// the install is made writable for the duration of the switch.
func (p *switchPlanner) open(dir string) error {
	if _, done := p.opened[dir]; done {
		return nil
	}
	info, err := os.Stat(p.disk(dir))
	if err != nil {
		return p.obstacle(dir, err)
	}
	p.opened[dir] = info.Mode()
	isOurs := p.Receipt.Find(dir) != nil || p.next.Find(dir) != nil && !p.foreign[dir]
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
	return fault.Failed("cannot update %s: %w; nothing has been changed", filepath.Join(p.Dir, name), fault.Bare(err)).
		WithHint("%s", remedy)
}

// finalizeFileList makes next list what the directory will hold after the
// switch. Directories that the user already had are left out, so they keep
// their modes and are never removed. After a merge, the old install's files are
// added.
func (tx *Transaction) finalizeFileList(next *receipt.Receipt, p *switchPlan) {
	files := slices.Clip(next.Files)
	isForeign := func(f receipt.File) bool { return f.Type == receipt.Directory && p.foreign[string(f.Path)] }
	if slices.ContainsFunc(files, isForeign) {
		files = slices.DeleteFunc(slices.Clone(files), isForeign) // the plan's steps point into the old list
	}
	if tx.Merging.KeepsOldFiles() && tx.Receipt != nil {
		for _, f := range tx.Receipt.Files {
			name := string(f.Path)
			if exists(tx.disk(name)) && next.Find(name) == nil && !next.IsBelowAFile(name) {
				files, next.Options.Merge = append(files, f), true
				next.HasAttributes = false // no run could repair the old files' attributes
			}
		}
	}
	next.Files = files
	next.Sort()
}
