package seek

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// errGapAsAssumed stops the reading of a gap that turns out to hold no missed
// entries.
var errGapAsAssumed = errors.New("the gap is sound")

// A recovery is the phase after the end of the file has been reached, in which
// gaps are read to find missed entries.
type recovery struct {
	unread     []gap  // gaps not yet read, the most doubtful first
	shortfall  uint32 // the trailer's length minus the counted length
	hasMembers bool   // the file has several gzip members, so the trailer proves nothing
	read       []*gapRead
	open       *gapRead
}

// A gapRead is the state of reading one gap. Its entries get provisional
// offsets above all offsets used so far.
type gapRead struct {
	gap
	shift   int64     // added to the gap's own offsets to get the provisional offsets
	next    tarOffset // the shifted offset of the next entry
	arrived bool      // decoding has reached the block where the skip landed
	missed  int64     // bytes of the tar that the skip missed; set once arrived is true
}

func (r *Reader) beginRecovery() {
	r.recovery = &recovery{
		unread:    slices.SortedStableFunc(slices.Values(r.gaps), func(a, b gap) int { return cmp.Compare(b.doubt, a.doubt) }),
		shortfall: r.run.decoder.ClaimedSize() - uint32(r.last.End()), hasMembers: r.run.decoder.Members() > 1,
	}
	r.position.Store(r.file.Size())
}

// nextLate returns the entries that skips have missed, and then the hard links
// that were held back for them.
func (r *Reader) nextLate() (*tarstream.Entry, *tarstream.Body, error) {
	m := r.recovery
	for m.open != nil || len(m.unread) > 0 && (m.shortfall != 0 || m.hasMembers) {
		if m.open == nil {
			r.openGap()
		}
		e, body, err := r.Scanner.At(int64(m.open.next))
		if err == nil && (!m.open.arrived || tarOffset(e.Offset) < m.open.landedHeader()) {
			m.open.next = tarOffset(e.End)
			return e, body, r.order.addLate(&e.Info, m.open.end-1)
		}
		switch {
		case err == io.EOF, err == nil && tarOffset(e.Offset) != m.open.landedHeader():
			return nil, nil, m.open.misled()
		case err != nil && !errors.Is(err, errGapAsAssumed):
			return nil, nil, err
		}
		m.shortfall -= uint32(m.open.missed)
		m.hasMembers = m.hasMembers || r.run.decoder.Members() > 0
		m.read, m.open = append(m.read, m.open), nil
	}
	if r.HasSkipped() && m.shortfall != 0 && !m.hasMembers {
		return nil, nil, fault.Damaged("the input has damaged gzip data: the length in its trailer does not match")
	}
	return r.order.nextWaiting()
}

func (r *Reader) openGap() {
	m := r.recovery
	g := &gapRead{gap: m.unread[0]}
	m.open, m.unread = g, m.unread[1:]
	r.run.close()
	from := g.from
	from.Offset = r.Scanner.Restart() + 1 // leave a hole, so that the new offsets do not look contiguous with the old
	g.shift = from.Offset - g.from.Offset
	g.next, r.entryEnd, r.neededUpTo = g.end.plus(g.shift), 0, g.landing.bit.inFile()
	r.startAt(from, r.neededUpTo)
}

// checkLanding looks in a piece of the open gap for the block where the skip
// landed. Its offset shows how many bytes were missed.
func (r *Reader) checkLanding(p *piece.Piece) error {
	g := r.recovery.open
	if g == nil || g.arrived {
		return nil
	}
	i := slices.IndexFunc(p.Origin.Blocks, func(b piece.Block) bool { return bitOffset(b.Bit) == g.landing.bit })
	if i < 0 && endOf(p).bit <= g.landing.bit {
		return nil
	} else if i < 0 {
		return g.misled()
	}
	g.arrived, g.missed = true, startOf(p.Origin.Blocks[i], p).tar.minus(g.landing.tar.plus(g.shift))
	r.run.ceiling = g.guessedEnd
	switch {
	case g.missed < 0:
		return g.misled()
	case g.missed == 0:
		return errGapAsAssumed
	}
	return nil
}

// landedHeader returns the shifted offset of the header at which reading
// continued after the skip.
func (g *gapRead) landedHeader() tarOffset { return g.end.plus(g.shift + g.missed) }

func (g *gapRead) misled() error {
	return fmt.Errorf("%w: near byte %d, it took a file's content for an entry", ErrMisled, g.landing.bit.inFile())
}

// Offsets maps the provisional offsets of entries to their true offsets in the
// tar.
type Offsets []*gapRead

// Offsets returns the mapping. Call it only after the last entry.
func (r *Reader) Offsets() Offsets {
	return slices.DeleteFunc(slices.Clone(r.recovery.read), func(g *gapRead) bool { return g.missed == 0 })
}

// InTar returns the true offset of the entry with the given provisional offset.
func (o Offsets) InTar(offset int64) int64 {
	given := tarOffset(offset)
	before := given // each gap that ends at or before this offset moves the entry
	if i := slices.IndexFunc(o, func(g *gapRead) bool { return given >= g.end.plus(g.shift) && given < g.landedHeader() }); i >= 0 {
		given, before = given.plus(-o[i].shift), o[i].end-1
	}
	for _, g := range o {
		if g.end <= before {
			given = given.plus(g.missed)
		}
	}
	return int64(given)
}
