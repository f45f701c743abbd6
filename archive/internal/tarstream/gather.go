package tarstream

import (
	"io"
	"slices"
)

const (
	// For writes of gatherSize or more, a system call is cheaper than copying
	// into a buffer.
	gatherSize = 64 << 10

	// Content is written in parts of at most contentPartSize, and a run of entries
	// without content in parts of about runPartSize. Each fits into a pipe at once.
	contentPartSize = 256 << 10
	runPartSize     = 512 << 10

	// maxHeldParts bounds the memory: 32 MiB, or about 65,000 entries in a row.
	maxHeldParts = 64
)

// A Gatherer turns the bytes of a plain tar into large writes, each of which ends
// inside the content of a file.
//
// A process that is killed cannot call [Writer.Break]. GNU tar, bsdtar and Python
// all accept a tar that stops between two entries, but none accepts one that stops
// inside a file. So the last block of each file, and any directories, links and
// empty files after it, are held back until the next file with content begins.
//
// Writes also end on a block boundary, since GNU tar reads nothing else from a
// FIFO. Only the first is shorter: see [Gatherer.Write].
type Gatherer struct {
	out  io.Writer
	size int64 // how many bytes the Gatherer has been given
	err  error

	// A write may end at each block boundary from firstCut through lastCut, which lie in the latest file.
	firstCut, lastCut int64

	held    [][]byte // the earlier parts of a long run without content; each ends between two entries
	pending []byte   // what follows held

	isBetweenEntries bool // the latest write was one of held
}

// NewGatherer returns a Gatherer that writes to out.
func NewGatherer(out io.Writer) *Gatherer { return &Gatherer{out: out} }

// Begin announces the entry whose bytes come next.
func (g *Gatherer) Begin(e *Entry) {
	if e.Kind == File && e.stored > 0 {
		g.firstCut = g.size + int64(len(e.header))
		g.lastCut = padded(g.firstCut+e.stored) - blockSize
	}
	if len(g.pending) >= runPartSize {
		g.held, g.pending = append(g.held, g.pending), nil
	}
	if len(g.held) > maxHeldParts {
		g.sendHeld(1)
	}
}

// Write takes the next bytes of the tar. It passes large content on uncopied.
func (g *Gatherer) Write(data []byte, _ int64) error {
	if g.size == 0 {
		// bsdtar accepts an empty input, but all readers refuse one that is less than a block. GNU
		// tar waits for the rest of its first record, even on a FIFO.
		first := min(len(data), blockSize-1)
		g.send(data[:first])
		data, g.size = data[first:], int64(first)
	}
	start := g.size
	g.size += int64(len(data))

	cut := min(g.size&^(blockSize-1), g.lastCut)
	ready := int(cut - start) // how much of data may be written
	switch {
	case cut < max(start, g.firstCut), len(g.held) == 0 && len(g.pending)+ready < gatherSize:
		ready = 0
	case start >= g.firstCut && ready >= gatherSize:
		restOfBlock := padded(start) - start
		g.pending = append(g.pending, data[:restOfBlock]...)
		g.sendAll()
		for part := range slices.Chunk(data[restOfBlock:ready], contentPartSize) {
			g.send(part)
		}
	default:
		g.pending = append(g.pending, data[:ready]...)
		g.sendAll()
	}
	g.pending = append(g.pending, data[ready:]...)
	return g.err
}

func (g *Gatherer) sendAll() {
	g.sendHeld(len(g.held))
	g.send(g.pending)
	g.pending = g.pending[:0]
}

func (g *Gatherer) sendHeld(parts int) {
	for _, part := range g.held[:parts] {
		g.send(part)
		g.isBetweenEntries = true
	}
	g.held = slices.Delete(g.held, 0, parts)
}

func (g *Gatherer) send(data []byte) {
	if g.err != nil || len(data) == 0 {
		return
	}
	var written int
	written, g.err = g.out.Write(data)
	if written == 0 && g.isBetweenEntries {
		// The run was cancelled while it waited for room in a pipe, where one block still fits.
		_, _ = g.out.Write(breakBlock())
	}
	g.isBetweenEntries = false
}

// Flush writes all that is held back. Call it only after [Writer.End] or [Writer.Break].
func (g *Gatherer) Flush() error {
	g.sendAll()
	return g.err
}

// Close is Flush, as a plain tar has no trailer of its own.
func (g *Gatherer) Close() error { return g.Flush() }

// Stop does nothing, as a Gatherer has no threads.
func (g *Gatherer) Stop() {}
