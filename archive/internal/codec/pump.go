package codec

import (
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

const (
	pumpPieceSize = 256 << 10
	pumpBacklog   = 8
)

// A pump turns an io.Reader into a [piece.Source], and reads ahead in a
// goroutine.
type pump struct {
	ctx     context.Context
	cancel  context.CancelFunc
	pieces  chan *piece.Piece
	err     error // set before pieces is closed
	current *piece.Piece
}

// newPump starts to read r, and calls release when it has stopped.
func newPump(ctx context.Context, r io.Reader, release func()) *pump {
	ctx, cancel := context.WithCancel(ctx)
	p := &pump{ctx: ctx, cancel: cancel, pieces: make(chan *piece.Piece, pumpBacklog)}
	go func() {
		defer close(p.pieces)
		defer release()
		pool := piece.NewPool(pumpPieceSize)
		for offset := int64(0); p.err == nil; {
			buffer, n := pool.Get(), 0
			for n < pumpPieceSize && p.err == nil {
				var more int
				more, p.err = r.Read(buffer.Bytes[n:])
				n += more
			}
			p.pieces <- &piece.Piece{Data: buffer.Bytes[:n], Offset: offset, Buffer: buffer}
			offset += int64(n)
			if ctx.Err() != nil {
				p.err = context.Cause(ctx)
			}
		}
	}()
	return p
}

func (p *pump) Next() (*piece.Piece, error) {
	if p.current != nil {
		p.current.Buffer.Release()
		p.current = nil
	}
	if p.ctx.Err() != nil {
		return nil, context.Cause(p.ctx)
	}
	p.current = <-p.pieces
	if p.current == nil {
		return nil, p.err
	}
	return p.current, nil
}

func (p *pump) Close() {
	p.cancel()
	for dropped := range p.pieces {
		dropped.Buffer.Release()
	}
}
