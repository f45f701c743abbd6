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

// An order knows whether an entry can come late and still mean the same. It cannot if an
// entry that lies behind it in the tar has been given out, and concerns its path.
type order struct {
	seed    maphash.Seed
	written map[uint64]tarOffset // by path, also of the directories above: the last place that has it
	linked  map[uint64]tarOffset // the same for the files of hard links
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

// isFull says that no more paths are noted, so that no entry may come late.
func (o *order) isFull() bool { return len(o.written) > tarstream.MaxEntries }

// add notes an entry that is given out. at is its offset, or that of its gap.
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

// mustWait holds back a hard link whose file may lie in a gap.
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
