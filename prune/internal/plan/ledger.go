package plan

import (
	"hash/maphash"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A ledger remembers what became of each path, for the links that name it.
//
// Only links need their names, so the others are known by a 128-bit hash. That
// keeps an entry at 24 bytes, however long its name.
type ledger struct {
	seeds   [2]maphash.Seed
	records map[key]record
	links   map[key]*link
	walked  int64 // bytes of the paths that resolve has looked up
}

type key [2]uint64

// A record is the offset of the entry that has a path's content, and two flags.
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
	name     string // clean
	info     archive.Info
	symlink  string // what it points to, if it is a symlink or a hard link to one
	content  int64  // for a hard link, the offset of its file
	held     bool
	pending  bool // it is in the output, but may be taken back, and so is not counted yet
	replaces bool // the output has an earlier entry of its name
}

func newLedger() ledger {
	return ledger{[2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, map[key]record{}, map[key]*link{}, 0}
}

func (l *ledger) key(name string) key {
	return key{maphash.String(l.seeds[0], name), maphash.String(l.seeds[1], name)}
}

// add records an entry, which replaces any earlier one of its name. The
// directories above it exist wherever it does, with entries of their own or not.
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
func (l *ledger) isCurrent(ln *link) bool { return l.links[l.key(ln.name)] == ln }

// Chains of long symlinks can make a few kilobytes take minutes. Real links take
// a fraction of this allowance for each entry.
const lookupCost, walkPerEntry, walkBase = 64, 4 << 10, 64 << 20

func (l *ledger) checkWalked() error {
	if l.walked > walkBase+walkPerEntry*int64(len(l.records)) {
		return fault.PastLimit("4 KiB for each entry in the paths that its symlinks lead through")
	}
	return nil
}

// resolve follows a path in the input so far. It also reports whether the way
// there is all kept, and whether a held link is on it.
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
