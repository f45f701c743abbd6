package stage

import (
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
)

// This file plans the steps of a switch that set modes and times on files and
// directories that stay in place.

// noteUserModes records in next the directory modes that the user has changed.
// They must be in the journal, because a killed switch leaves temporary modes
// that would look like the user's.
func (tx *Transaction) noteUserModes(next *receipt.Receipt) {
	for i := range next.Files {
		f := &next.Files[i]
		if f.Type != receipt.Directory {
			continue
		}
		old := tx.Receipt.Find(string(f.Path))
		if old == nil || old.Type != receipt.Directory || !tx.Survey.dirs.has(string(f.Path)) {
			continue
		}
		if info, err := os.Lstat(tx.disk(string(f.Path))); err == nil && info.Mode().Perm() != old.Mode {
			f.UserMode = new(info.Mode().Perm())
		}
	}
}

// addModes adds steps that make directories writable before all other steps,
// and steps that set their final modes afterwards.
func (p *switchPlanner) addModes() {
	var before []step
	for _, dir := range slices.Sorted(maps.Keys(p.opened)) {
		if mode := p.opened[dir]; mode&0o700 != 0o700 && dir != "" && !p.foreign[dir] {
			before = append(before, setDirectoryMode{dir, mode, mode | 0o700})
			if p.next.Find(dir) == nil && !p.gone[dir] {
				p.add(setDirectoryMode{dir, mode | 0o700, mode})
			}
		}
	}
	for _, f := range slices.Backward(p.next.Files) {
		name := string(f.Path)
		if f.Type != receipt.Directory || p.foreign[name] {
			continue
		}
		if present, ok := p.modeAfterMoves(f); ok && present.Perm() != f.FinalMode() {
			p.add(setDirectoryMode{name, present, present&^fs.ModePerm | f.FinalMode()})
		}
	}
	p.steps = append(before, p.steps...)
}

// modeAfterMoves returns the mode that a directory of the next install will
// have once all files have moved. ok is false if the user has put something
// else in its place.
func (p *switchPlanner) modeAfterMoves(f receipt.File) (mode fs.FileMode, ok bool) {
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

// addTimes adds steps that set the new mode and time of each file that stays in
// place, and the time of each directory. Files that move in from the stage
// already have theirs.
func (p *switchPlanner) addTimes() {
	for i := range p.next.Files {
		f := &p.next.Files[i]
		name := string(f.Path)
		switch {
		case f.ModTime == nil, p.foreign[name]:
		case f.Type == receipt.Directory && p.dirs.has(name):
			p.add(setDirectoryTime{name, receipt.Stat(p.disk(name)).ModTime, *f.ModTime})
		case f.Type == receipt.Regular && !p.gone[name]:
			found := p.Survey.at(name)
			if found != nil && found.IsRead && found.CRC32 == f.CRC32 && !found.HasAttributes(f.Mode, *f.ModTime) {
				p.add(setFileAttributes{f, found})
			}
		}
	}
}
