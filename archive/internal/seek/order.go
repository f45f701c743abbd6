package seek

import (
	"fmt"
	"hash/maphash"
	"io"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// maxWaiting bounds the memory for hard links whose file has not been seen.
const maxWaiting = 10_000

// An order checks that yielding an entry late does not change the unpacked
// tree. It would if an entry that comes later in the tar, and involves the same
// path, has already been yielded.
type order struct {
	seed    maphash.Seed
	written map[uint64]tarOffset // by path hash, the offset of the last entry at or below that path
	linked  map[uint64]tarOffset // by path hash, the offset of the last hard link to that path
	waiting []waitingLink
}

type waitingLink struct {
	entry *tarstream.Entry
	body  *tarstream.Body
}

func newOrder() order {
	return order{seed: maphash.MakeSeed(), written: map[uint64]tarOffset{}, linked: map[uint64]tarOffset{}}
}

func (o *order) key(name string) uint64 { return maphash.String(o.seed, tarstream.Clean(name)) }

// isFull reports whether too many paths were seen to record more. No entry may
// then be yielded late.
func (o *order) isFull() bool { return len(o.written) > tarstream.MaxEntries }

// add records an entry that is being yielded. at is its offset or, for a late
// entry, the offset of its gap.
func (o *order) add(e *tarstream.Info, at tarOffset) {
	for name := tarstream.Clean(e.Name); name != "" && !o.isFull(); name = name[:max(0, strings.LastIndexByte(name, '/'))] {
		key := maphash.String(o.seed, name)
		o.written[key] = max(o.written[key], at)
	}
	if e.Kind == tarstream.HardLink {
		o.linked[o.key(e.Link)] = max(o.linked[o.key(e.Link)], at)
	}
}

func (o *order) addLate(e *tarstream.Info, at tarOffset) error {
	own := o.key(e.Name)
	isOvertaken := e.Kind != tarstream.Directory && max(o.written[own], o.linked[own]) > at
	if o.isFull() || isOvertaken || e.Kind == tarstream.Metadata || e.Kind == tarstream.HardLink && o.written[o.key(e.Link)] > at {
		return fmt.Errorf("%w: %s was found late, and later entries depend on it", ErrMisled, e.Name)
	}
	o.add(e, at)
	return nil
}

// mustWait holds back a hard link whose file may lie in a gap, and reports
// whether it did.
func (o *order) mustWait(e *tarstream.Entry, body *tarstream.Body) bool {
	if _, isKnown := o.written[o.key(e.Link)]; e.Kind != tarstream.HardLink || isKnown || e.End > body.Start() || len(o.waiting) == maxWaiting {
		return false
	}
	o.waiting = append(o.waiting, waitingLink{e, body})
	return true
}

func (o *order) nextWaiting() (*tarstream.Entry, *tarstream.Body, error) {
	if len(o.waiting) == 0 {
		return nil, nil, io.EOF
	}
	link := o.waiting[0]
	o.waiting = o.waiting[1:]
	return link.entry, link.body, o.addLate(&link.entry.Info, tarOffset(link.entry.Offset))
}
