package index

import (
	"github.com/zeebo/xxh3"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// A Digest is the XXH3-128 of an entry's content. For a sparse file it covers
// the header and the stored bytes, and so matches no file on disk.
type Digest [16]byte

// A Digester hashes one entry at a time from the decoded pieces, whether or not
// anyone reads the entry's content.
type Digester struct {
	hash    xxh3.Hasher
	current *piece.Piece
	at, end int64 // the range of the tar that remains to be hashed
}

// Begin starts on an entry whose header has just been read.
func (d *Digester) Begin(e *tarstream.Entry, body *tarstream.Body) {
	sparseHeader, size := e.Stored()
	d.hash.Reset()
	_, _ = d.hash.Write(sparseHeader) // a hash cannot fail
	d.at, d.end = body.Start(), body.Start()+size
	d.hashCurrent()
}

// Observe is a [piece.Tap].
func (d *Digester) Observe(p *piece.Piece, _ int64) {
	d.current = p
	d.hashCurrent()
}

func (d *Digester) hashCurrent() {
	p := d.current
	if end := min(d.end, p.End()); p.Offset <= d.at && d.at < end {
		_, _ = d.hash.Write(p.Data[d.at-p.Offset : end-p.Offset])
		d.at = end
	}
}

// Sum returns the digest of the entry, once all its pieces have gone by.
func (d *Digester) Sum() Digest { return d.hash.Sum128().Bytes() }
