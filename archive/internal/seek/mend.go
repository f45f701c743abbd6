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
	shift   int64 // from the gap's own offsets to those
	next    int64 // the shifted offset of the next entry
	arrived bool  // at the block where the hop landed
	missed  int64 // bytes of the tar; known on arrival
}

func (r *Reader) beginMending() {
	r.mending = &mending{
		unread:    slices.SortedStableFunc(slices.Values(r.gaps), func(a, b gap) int { return cmp.Compare(b.doubt, a.doubt) }),
		shortfall: r.run.decoder.ClaimedSize() - uint32(r.last.End()), hasMembers: r.run.decoder.Members() > 1,
	}
	r.position.Store(r.link.size)
}

// nextLate returns the entries that were missed, and then those that have waited for them.
func (r *Reader) nextLate() (*tarstream.Entry, *tarstream.Body, error) {
	m := r.mending
	for m.open != nil || len(m.unread) > 0 && (m.shortfall != 0 || m.hasMembers) {
		if m.open == nil {
			r.openGap()
		}
		e, body, err := r.Scanner.At(m.open.next)
		if err == nil && (!m.open.arrived || e.Offset < m.open.landedHeader()) {
			m.open.next = e.End
			return e, body, r.order.addLate(&e.Info, m.open.end-1)
		}
		switch {
		case err == io.EOF, err == nil && e.Offset != m.open.landedHeader():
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
	r.link.locked(func() { r.link.keepOnly(0, 0) })
	from := g.from
	from.Offset = r.Scanner.Restart() + 1 // with a break, so that nothing takes the two for one stretch
	g.shift = from.Offset - g.from.Offset
	g.next, r.entryEnd, r.sure = g.end+g.shift, 0, g.block/8
	r.startAt(from)
	r.run.ceiling = g.block / 8
}

// see looks for the landing in a piece of the open gap.
func (m *mending) see(p *piece.Piece) error {
	g := m.open
	if g == nil || g.arrived {
		return nil
	}
	i := slices.IndexFunc(p.Origin.Blocks, func(b piece.Block) bool { return b.Bit == g.block })
	if i < 0 && p.Origin.To <= g.block {
		return nil
	} else if i < 0 {
		return g.misled()
	}
	switch g.arrived, g.missed = true, p.Offset+int64(p.Origin.Blocks[i].At)-g.shift-g.offset; {
	case g.missed < 0:
		return g.misled()
	case g.missed == 0:
		return errSound
	}
	return nil
}

// landedHeader returns the shifted offset of the header that the hop went on from.
func (g *reading) landedHeader() int64 { return g.end + g.shift + g.missed }

func (g *reading) misled() error {
	return fmt.Errorf("%w: near byte %d, it took a file's content for an entry", ErrMisled, g.block/8)
}

// Offsets maps the offsets that entries were given to those that they have in the tar.
type Offsets []*reading

// Offsets is for after the last entry.
func (r *Reader) Offsets() Offsets {
	return slices.DeleteFunc(slices.Clone(r.mending.read), func(g *reading) bool { return g.missed == 0 })
}

// InTar returns where the entry that was given an offset really lies.
func (o Offsets) InTar(given int64) int64 {
	before := given // the gaps that end up to here have moved it
	if i := slices.IndexFunc(o, func(g *reading) bool { return given >= g.end+g.shift && given < g.landedHeader() }); i >= 0 {
		given, before = given-o[i].shift, o[i].end-1
	}
	for _, g := range o {
		if g.end <= before {
			given += g.missed
		}
	}
	return given
}
