package install

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"
)

// The steps of a switch that give modes and times to what stays in place.

// noteUserModes finds the directories whose mode the user has changed. That must be in the
// journal, since a switch that is killed leaves modes of its own.
func (in *Install) noteUserModes(next *Receipt) {
	dirs := newRealDirectories(in.path)
	for i := range next.Files {
		f := &next.Files[i]
		old := in.old.Find(string(f.Path))
		if f.Type != Directory || old == nil || old.Type != Directory || !dirs.has(string(f.Path)) {
			continue
		}
		if info, err := os.Lstat(in.disk(string(f.Path))); err == nil && info.Mode().Perm() != old.Mode {
			f.UserMode = new(info.Mode().Perm())
		}
	}
}

// addModes opens the directories before all other steps, and gives each its mode after them.
func (p *switchPlanner) addModes() {
	var before []step
	for _, dir := range slices.Sorted(maps.Keys(p.opened)) {
		if mode := p.opened[dir]; mode&0o700 != 0o700 && dir != "" && !p.foreign[dir] {
			before = append(before, p.modeStep(dir, mode, mode|0o700))
			if p.next.Find(dir) == nil && !p.gone[dir] {
				p.steps = append(p.steps, p.modeStep(dir, mode|0o700, mode))
			}
		}
	}
	for _, f := range slices.Backward(p.next.Files) {
		name := string(f.Path)
		if f.Type != Directory || p.foreign[name] {
			continue
		}
		if present, ok := p.modeAfterMoves(f); ok && present.Perm() != f.finalMode() {
			p.steps = append(p.steps, p.modeStep(name, present, present&^fs.ModePerm|f.finalMode()))
		}
	}
	p.steps = append(before, p.steps...)
}

// modeAfterMoves returns the mode that a directory of the next install will have by then,
// unless the user has put something else in its place.
func (p *switchPlanner) modeAfterMoves(f File) (mode fs.FileMode, ok bool) {
	name := string(f.Path)
	info, err := os.Lstat(p.disk(name))
	switch {
	case err != nil || !p.dirs.has(name):
		return f.Mode | 0o700, exists(p.staged(name))
	case p.opened[name] != 0:
		return info.Mode() | 0o700, true
	}
	return info.Mode(), true
}

// addTimes gives the reused files their new modes and times, and the directories their times.
func (p *switchPlanner) addTimes() {
	for _, f := range p.next.Files {
		name := string(f.Path)
		if f.ModTime == nil || p.foreign[name] {
			continue
		}
		info, err := os.Lstat(p.dirs.place(name))
		modTime := time.Unix(0, *f.ModTime)
		switch {
		case err != nil, info.IsDir() != (f.Type == Directory), info.Mode()&fs.ModeSymlink != 0:
		case f.Type == Directory:
			p.steps = append(p.steps, p.timeStep(name, info.ModTime(), modTime))
		case info.Mode() != f.Mode || !info.ModTime().Equal(modTime):
			p.steps = append(p.steps, p.modeStep(name, info.Mode(), f.Mode), p.timeStep(name, info.ModTime(), modTime))
		}
	}
}

// A step that sets a mode or a time never fails: not every file system has them, and where
// a mode mattered, the next step fails.

func (in *Install) modeStep(name string, from, to fs.FileMode) step {
	return settingStep(name, from, to, func(mode fs.FileMode) { _ = os.Chmod(in.disk(name), mode) })
}

func (in *Install) timeStep(name string, from, to time.Time) step {
	return settingStep(name, from, to, func(t time.Time) { _ = os.Chtimes(in.disk(name), time.Time{}, t) })
}

func settingStep[T any](name string, from, to T, set func(T)) step {
	setTo := func(value T) func() error {
		return func() error {
			set(value)
			return nil
		}
	}
	return step{name, setTo(to), setTo(from)}
}

func setModeAndTime(path string, mode fs.FileMode, modTime time.Time) {
	_, _ = os.Chmod(path, mode), os.Chtimes(path, time.Time{}, modTime)
}
