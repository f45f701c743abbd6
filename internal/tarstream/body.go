package tarstream

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"

	"github.com/rocm-prune/rocm-prune/internal/piece"
)

// A Body is the blocks of an entry after its header. A nil Body is empty.
type Body struct {
	stream *stream
	end    int64
}

// A Span is a stretch of a body. It is valid until the next is asked for, or for
// as long as its Buffer is retained.
type Span struct {
	Data   []byte
	Offset int64 // in the tar
	Buffer *piece.Buffer
}

// next returns up to most bytes, padding included, and then io.EOF.
func (b *Body) next(most int64) (Span, error) {
	if b == nil || b.stream.offset >= b.end {
		return Span{}, io.EOF
	}
	s := b.stream
	s.horizon = s.offset
	data, err := s.take(min(most, b.end-s.offset))
	return Span{Data: data, Offset: s.offset - int64(len(data)), Buffer: s.buffer}, err
}

// Read reads the blocks as they are stored.
func (b *Body) Read(p []byte) (int, error) {
	span, err := b.next(int64(len(p)))
	return copy(p, span.Data), err
}

// Content calls use with each stretch of a File as it is when unpacked. Those
// of a sparse file have no Buffer, and its holes are zeros.
func (e *Entry) Content(b *Body, use func(Span) error) error {
	if e.sparse {
		return e.expand(b, use)
	}
	for left := e.Size; left > 0; {
		span, err := b.next(left)
		if err == nil {
			err = use(span)
		}
		if err != nil {
			return unexpected(err)
		}
		left -= int64(len(span.Data))
	}
	return nil
}

// expand lets archive/tar, which alone knows the sparse map, read the entry again.
func (e *Entry) expand(b *Body, use func(Span) error) error {
	r := tar.NewReader(io.MultiReader(bytes.NewReader(e.header), b))
	if _, err := r.Next(); err != nil && !errors.Is(err, tar.ErrInsecurePath) {
		return damaged(e.Offset)
	}
	buf := make([]byte, min(e.Size, 64<<10))
	for left := e.Size; left > 0; left -= int64(len(buf)) {
		buf = buf[:min(left, int64(len(buf)))]
		if _, err := io.ReadFull(r, buf); b.stream.err != nil {
			return unexpected(b.stream.err)
		} else if err != nil {
			return damaged(e.Offset)
		}
		if err := use(Span{Data: buf, Offset: piece.Made}); err != nil {
			return err
		}
	}
	return nil
}
