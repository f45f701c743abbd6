package codec

import (
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/piece"
)

const (
	pumpPieceSize = 256 << 10
	pumpBacklog   = 8
)

// A pump is the [piece.Source] of an ordinary reader, which it reads ahead.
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
	if p.current = <-p.pieces; p.current == nil {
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

// A blamingReader says of a library's errors that the data is damaged, unless
// they came from reading the input.
type blamingReader struct {
	decoder io.Reader
	format  string
}

func (r *blamingReader) Read(p []byte) (int, error) {
	n, err := r.decoder.Read(p)
	switch {
	case err == nil, err == io.EOF, errors.Is(err, io.ErrUnexpectedEOF), fault.Hint(err) != "", errors.Is(err, context.Canceled):
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		err = windowTooLarge(r.format)
	default:
		err = fault.Failed("the input has damaged %s data: %w", r.format, err).WithHint("download it again")
	}
	return n, err
}
