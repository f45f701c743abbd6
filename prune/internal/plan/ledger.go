package plan

import (
	"hash/maphash"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A ledger records whether each path was kept, so that links to the path can be
// judged.
//
// Only links need their names stored. All other paths are identified by a
// 128-bit hash, so an entry takes 24 bytes however long its name is.
type ledger struct {
	seeds   [2]maphash.Seed
	records map[key]record
	links   map[key]*link
	walked  int64 // bytes of the paths that resolve has looked up
}

type key [2]uint64

// A record packs two flags together with the offset of the entry that holds a
// path's content.
type record int64

const (
	isKept record = 1 << iota
	isDirectory
	flagBits = iota
)

func newRecord(offset int64, kept, directory bool) record {
	r := record(offset) << flagBits
	if kept {
		r |= isKept
	}
	if directory {
		r |= isDirectory
	}
	return r
}

func (r record) offset() int64 { return int64(r >> flagBits) }

// A link is a symlink or a hard link.
type link struct {
	Decision
	info     archive.Info
	symlink  string // what it points to, if it is a symlink or a hard link to one
	content  int64  // for a hard link, the offset of its file
	held     bool
	pending  bool // already in the output, but may be retracted, so not yet counted
	replaces bool // the output has an earlier entry with the same name
}

func newLedger() ledger {
	return ledger{[2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, map[key]record{}, map[key]*link{}, 0}
}

func (l *ledger) key(name string) key {
	return key{maphash.String(l.seeds[0], name), maphash.String(l.seeds[1], name)}
}

// add records an entry, replacing any earlier entry with the same name. It also
// records the parent directories, which may have no entries of their own. A
// parent counts as kept if anything below it is kept.
func (l *ledger) add(name string, r record, ln *link) error {
	k := l.key(name)
	if old := l.records[k]; r&old&isDirectory != 0 {
		r |= old & isKept
	}
	if ln != nil {
		other := l.links[k]
		ln.replaces = l.records[k]&(isKept|isDirectory) == isKept && (other == nil || !other.held || other.replaces)
	}
	l.records[k] = r
	delete(l.links, k)
	if ln != nil {
		l.links[k] = ln
	}
	for dir := tree.Dir(name); dir != ""; dir = tree.Dir(dir) {
		k := l.key(dir)
		above, known := l.records[k]
		if known && above&isKept >= r&isKept {
			break
		} else if !known {
			above = isDirectory
		}
		l.records[k] = above | r&isKept
	}
	if len(l.records) > 2*tree.MaxEntries {
		return fault.PastLimit("2 million entries")
	}
	return nil
}

// isCurrent reports whether no later entry has taken a link's name.
func (l *ledger) isCurrent(ln *link) bool { return l.links[l.key(ln.Name)] == ln }

// With chains of long symlinks, a few kilobytes of input could take minutes to
// resolve. These constants set a budget for lookups. Real archives use a small
// fraction of it.
const lookupCost, walkPerEntry, walkBase = 64, 4 << 10, 64 << 20

func (l *ledger) checkWalked() error {
	if l.walked > walkBase+walkPerEntry*int64(len(l.records)) {
		return fault.PastLimit("4 KiB for each entry in the paths that its symlinks lead through")
	}
	return nil
}

// resolve follows a path through the entries seen so far. kept reports whether
// every path on the way was kept, and held whether the way leads through a held
// symlink.
func (l *ledger) resolve(name string) (dest string, found, kept, held bool) {
	kept = true
	dest, node := tree.Follow(name, func(name string) *tree.Node {
		k := l.key(name)
		r, known := l.records[k]
		l.walked += int64(len(name)) + lookupCost
		if name == "" {
			return &tree.Node{IsDir: true}
		} else if !known || l.checkWalked() != nil {
			return nil
		}
		kept = kept && r&isKept != 0
		if ln := l.links[k]; ln != nil {
			held = held || ln.held && ln.symlink != ""
			return &tree.Node{Link: ln.symlink}
		}
		return &tree.Node{IsDir: r&isDirectory != 0}
	})
	return dest, node != nil, kept, held
}
