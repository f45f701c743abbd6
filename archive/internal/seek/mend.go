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

// errSound ends the reading of a gap that holds what it was taken to hold.
var errSound = errors.New("the gap is sound")

// mending is the reading of gaps, after the end of the file has been reached.
type mending struct {
	unread     []gap  // the most doubtful first
	shortfall  uint32 // of the counted length against the trailer's
	hasMembers bool   // there are several, so that the trailer proves nothing
	read       []*reading
	open       *reading
}

// A reading is that of one gap. Its entries get offsets beyond all that were given out.
type reading struct {
	gap
	shift   int64     // from the gap's own offsets to those
	next    tarOffset // the shifted offset of the next entry
	arrived bool      // at the block where the hop landed
	missed  int64     // bytes of the tar; known on arrival
}

func (r *Reader) beginMending() {
	r.mending = &mending{
		unread:    slices.SortedStableFunc(slices.Values(r.gaps), func(a, b gap) int { return cmp.Compare(b.doubt, a.doubt) }),
		shortfall: r.run.decoder.ClaimedSize() - uint32(r.last.End()), hasMembers: r.run.decoder.Members() > 1,
	}
	r.position.Store(r.file.Size())
}

// nextLate returns the entries that were missed, and then those that have waited for them.
func (r *Reader) nextLate() (*tarstream.Entry, *tarstream.Body, error) {
	m := r.mending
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
		case err != nil && !errors.Is(err, errSound):
			return nil, nil, err
		}
		m.shortfall -= uint32(m.open.missed)
		m.hasMembers = m.hasMembers || r.run.decoder.Members() > 0
		m.read, m.open = append(m.read, m.open), nil
	}
	if r.HasHopped() && m.shortfall != 0 && !m.hasMembers {
		return nil, nil, fault.Damaged("the input has damaged gzip data: the length in its trailer does not match")
	}
	return r.order.nextWaiting()
}

func (r *Reader) openGap() {
	m := r.mending
	g := &reading{gap: m.unread[0]}
	m.open, m.unread = g, m.unread[1:]
	r.run.close()
	from := g.from
	from.Offset = r.Scanner.Restart() + 1 // with a break, so that nothing takes the two for one stretch
	g.shift = from.Offset - g.from.Offset
	g.next, r.entryEnd, r.sure = g.end.plus(g.shift), 0, g.landing.bit.inFile()
	r.startAt(from, r.sure)
}

// checkLanding looks for the block where the hop landed in a piece of the open gap.
func (r *Reader) checkLanding(p *piece.Piece) error {
	g := r.mending.open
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
		return errSound
	}
	return nil
}

// landedHeader returns the shifted offset of the header that the hop went on from.
func (g *reading) landedHeader() tarOffset { return g.end.plus(g.shift + g.missed) }

func (g *reading) misled() error {
	return fmt.Errorf("%w: near byte %d, it took a file's content for an entry", ErrMisled, g.landing.bit.inFile())
}

// Offsets maps the offsets that entries were given to those that they have in the tar.
type Offsets []*reading

// Offsets is for after the last entry.
func (r *Reader) Offsets() Offsets {
	return slices.DeleteFunc(slices.Clone(r.mending.read), func(g *reading) bool { return g.missed == 0 })
}

// InTar returns where the entry that was given an offset really lies.
func (o Offsets) InTar(offset int64) int64 {
	given := tarOffset(offset)
	before := given // the gaps that end up to here have moved it
	if i := slices.IndexFunc(o, func(g *reading) bool { return given >= g.end.plus(g.shift) && given < g.landedHeader() }); i >= 0 {
		given, before = given.plus(-o[i].shift), o[i].end-1
	}
	for _, g := range o {
		if g.end <= before {
			given = given.plus(g.missed)
		}
	}
	return int64(given)
}
