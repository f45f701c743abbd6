package zipfile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A large is the task that decodes one deflated member on all cores. It puts gzip's header and
// trailer around the data, so that the gzip decoder does the work and checks the CRC.
type large struct {
	item       Item
	decoder    *inflate.Reader
	hasStarted bool
	current    piece.Piece
	ending     *decoded // the last piece and the padding, once the decoder has reached them
}

func startLarge(ctx context.Context, inflater *inflate.Inflater, it Item, data io.Reader) *large {
	gzip := io.MultiReader(strings.NewReader(gzipHeader), data, bytes.NewReader(it.gzipTrailer()))
	return &large{item: it, decoder: inflater.Open(ctx, gzip, inflate.Point{})}
}

func (l *large) next() (*piece.Piece, error) {
	if l.ending != nil {
		return l.ending.next()
	}
	p, err := l.decoder.Next()
	if err != nil || p.End() > l.item.Size {
		return nil, l.explain(err)
	}
	l.current = *p
	l.current.Offset += l.item.Offset
	l.current.Origin.StartsStream, l.hasStarted = !l.hasStarted, true
	if p.End() < l.item.Size {
		return &l.current, nil
	}

	// The last piece must outlive the decoder's next steps, which verify the member.
	p.Buffer.Retain()
	p.Origin.Buffer.Retain()
	l.ending = &decoded{buffers: []*piece.Buffer{p.Buffer, p.Origin.Buffer}}
	if err := l.verify(); err != nil {
		return nil, err
	}
	l.ending.pieces = []piece.Piece{l.current, l.item.padding()}
	return l.ending.next()
}

// verify requires that nothing follows the content but one trailer that matches it.
func (l *large) verify() error {
	for {
		p, err := l.decoder.Next()
		if err == io.EOF && l.decoder.Members() == 1 {
			return nil
		}
		if err != nil || len(p.Data) > 0 {
			return l.explain(err)
		}
	}
}

// explain returns the error for a member that has gone wrong, where the decoder's error is err or nil.
func (l *large) explain(err error) error {
	if err == nil || err == io.EOF || errors.Is(err, fault.ErrDamaged) {
		return l.item.damaged()
	}
	return err
}

func (l *large) close() {
	l.decoder.Close()
	if l.ending != nil {
		l.ending.close()
	}
}
