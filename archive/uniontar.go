package archive

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A unionTar is the part of a [Union]'s Reader that reads the tar. It has an ordinary Reader of the
// tar, and translates between that Reader's entries and those of the tree.
type unionTar struct {
	union        *Union
	outer, inner *Reader

	base int64 // where the members end in the tree, and so what is added to the tar's offsets
	end  int64 // where the entries so far end in the tree

	folders map[string]bool // the tar's folders that no member has, and whether each has had an entry
	added   []chosenMember  // the wanted entries for folders that had none
	group   string          // the group of the latest entry of the tree
}

func (r *Reader) addTar(u *Union) (err error) {
	t := &unionTar{union: u, outer: r, folders: map[string]bool{}}
	if count := len(r.zips.members); count > 0 {
		t.base = r.zips.members[count-1].End
	}
	t.end = t.base
	opts := ReadOptions{
		Threads: r.opts.Threads, Index: r.opts.Index, MakeIndex: r.opts.MakeIndex, IndexLog: r.opts.IndexLog,
		Want: t.want, Has: t.has,
	}
	if r.opts.Group != nil {
		opts.Group = t.groupOf
	}
	if t.inner, err = NewReader(r.ctx, u.tar, opts); err != nil {
		return err
	}
	t.inner.watch = t.inner.newWatch() // reports nothing, since the outer Reader's watch covers the tar
	r.tar = t
	r.countArrivalsOf(u.tar)

	r.summary.IsListed = t.inner.summary.IsListed
	if opts.Index == nil {
		r.summary.ToRead += u.tar.Size()
	} else {
		r.summary.ToRead += t.inner.summary.ToRead
	}
	if r.summary.IsListed {
		return t.addMissingFolders()
	}
	return nil
}

// inTree returns an entry of the tar as the tree has it. Its path is "" if it is left out.
func (t *unionTar) inTree(info Info) (placed Info, path string, err error) {
	path, link, err := t.union.place(info)
	if info.Kind == HardLink {
		link = unionPrefix + link
	}
	info.Name, info.Link = unionName(path, info.Kind), link
	info.Offset, info.End = info.Offset+t.base, info.End+t.base
	return info, path, err
}

func (t *unionTar) want(inTar Info) (bool, error) {
	info, path, err := t.inTree(inTar)
	t.end = max(t.end, info.End)
	if err != nil || path == "" {
		return false, err
	}
	if member, isTaken := t.union.at(path); isTaken {
		if !member.hasShapeOf(info) {
			return false, t.conflict(member, path)
		}
		return info.Kind == File, nil // a file is read only to be compared
	}
	for folder := range foldersAbove(path) {
		member, isTaken := t.union.at(folder)
		if isTaken && member.Kind != Directory {
			return false, t.conflict(member, folder)
		}
		if _, isKnown := t.folders[folder]; !isTaken && !isKnown {
			t.folders[folder] = false
		}
	}
	if info.Kind == Directory {
		if t.folders[path] {
			return false, nil
		}
		t.folders[path] = true
	}
	if len(t.folders) > tarstream.MaxEntries {
		return false, fault.PastLimit("2 million entries")
	}
	return t.outer.opts.Want(info)
}

func (t *unionTar) conflict(member Member, path string) error {
	return t.union.conflict(member, t.union.tar.Name(), path)
}

func (t *unionTar) has(inTar Info) bool {
	info, path, _ := t.inTree(inTar) // want has seen any error
	_, isTaken := t.union.at(path)
	return !isTaken && t.outer.opts.Has != nil && t.outer.opts.Has(info)
}

func (t *unionTar) groupOf(inTar Info) string {
	if info, path, _ := t.inTree(inTar); path != "" { // want has seen any error
		t.group = t.outer.opts.Group(info)
	}
	return t.group
}

// addMissingFolders offers Want an entry for each folder that the tar has files in, but no entry for.
func (t *unionTar) addMissingFolders() error {
	var modTime time.Time
	if len(t.union.members) > 0 {
		modTime = t.union.members[0].ModTime
	}
	for _, path := range slices.Sorted(maps.Keys(t.folders)) {
		if t.folders[path] {
			continue
		}
		folder := &Member{Header: folderHeader(path, modTime)}
		folder.Offset, folder.End = t.end, tarstream.BodyOffset(t.end)
		t.folders[path], t.end = true, folder.End
		isWanted, err := t.outer.opts.Want(folder.Info)
		if err != nil {
			return err
		}
		if isWanted {
			t.added = append(t.added, chosenMember{Member: folder})
		}
	}
	return nil
}

// firstPasses returns the passes of All that follow the members.
func (t *unionTar) firstPasses() (passes []passOpener) {
	for _, open := range t.inner.firstPasses() {
		passes = append(passes, t.translated(open))
	}
	return append(passes, func() (*pass, error) {
		if err := t.addMissingFolders(); err != nil {
			return nil, err
		}
		return t.outer.openMembers(t.added)
	})
}

// offsetsInTar returns the tar's own offsets of those entries of the tree that come from the tar.
func (t *unionTar) offsetsInTar(offsets []int64) (inTar []int64) {
	for _, offset := range offsets {
		if offset >= t.base {
			inTar = append(inTar, offset-t.base)
		}
	}
	return inTar
}

// translated makes a pass of the inner Reader yield the entries of the tree.
func (t *unionTar) translated(open passOpener) passOpener {
	return func() (*pass, error) {
		p, err := open()
		if err != nil {
			return nil, err
		}
		next, verify := p.next, p.verify
		p.explain = t.explain
		p.next = func() (*Entry, error) {
			e, err := t.nextInTree(next)
			return e, t.explain(err)
		}
		p.verify = func() error { return t.explain(verify()) }
		return p, nil
	}
}

func (t *unionTar) nextInTree(next func() (*Entry, error)) (*Entry, error) {
	for {
		e, err := next()
		if err != nil {
			return nil, err
		}
		info, path, _ := t.inTree(e.Info) // want has seen any error
		member, isTaken := t.union.at(path)
		if !isTaken {
			return e.moved(info), nil
		}
		crc := crc32.NewIEEE()
		if _, err := io.Copy(crc, e); err != nil {
			return nil, err
		}
		if member.Kind != File || crc.Sum32() != member.stored.CRC32 {
			return nil, t.conflict(member, path)
		}
	}
}

// A tarError is damage to the tar of a Union. It names the input, since there are several.
type tarError struct {
	source string
	cause  error
}

func (e *tarError) Error() string { return fmt.Sprintf("in the tar of %s: %v", e.source, e.cause) }
func (e *tarError) Unwrap() error { return e.cause }

func (t *unionTar) explain(err error) error {
	if _, isExplained := errors.AsType[*tarError](err); isExplained || !errors.Is(err, ErrDamaged) {
		return err
	}
	return &tarError{t.union.tar.Name(), err}
}
