package tarstream

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Body is the blocks of an entry after its header. They come from a Scanner
// or, for an entry from Make, from an io.Reader.
type Body struct {
	stream         *stream
	made           *madeContent
	start, at, end int64
}

// A Span is a stretch of a body. It is valid until the next is asked for, or for
// as long as its Buffer, if it has one, is retained.
type Span struct {
	Data   []byte
	Offset int64 // in the tar, or piece.Made
	Buffer *piece.Buffer
	CRC    uint32 // set if the span is a whole piece with a known CRC, or else zero
}

// Start returns the offset of the body in its tar.
func (b *Body) Start() int64 { return b.start }

// CheckUnread fails if part of the body has been read or skipped, since writing
// the entry would then lose those bytes.
func (b *Body) CheckUnread() error {
	if b.at > b.start {
		return errSpent()
	}
	return b.checkCurrent()
}

func (b *Body) checkCurrent() error {
	if b.stream != nil && b.at < b.end && b.stream.offset != b.at {
		return errSpent()
	}
	return nil
}

func errSpent() error {
	return fault.Usage("the content of an entry has already been read or skipped").WithHint("use each entry once, before the next")
}

// next returns up to most bytes, padding included, and then io.EOF.
func (b *Body) next(most int64) (span Span, err error) {
	if b.at >= b.end {
		return Span{}, io.EOF
	}
	if err := b.checkCurrent(); err != nil {
		return Span{}, err
	}
	most = min(most, b.end-b.at)
	if b.made != nil {
		span, err = b.made.next(most)
	} else {
		span, err = b.stream.next(most)
	}
	b.at += int64(len(span.Data))
	return span, err
}

// Read reads the blocks as they are stored.
func (b *Body) Read(p []byte) (int, error) {
	span, err := b.next(int64(len(p)))
	return copy(p, span.Data), err
}

// Open returns the content of a File as it is when unpacked.
func (e *Entry) Open(b *Body) io.Reader {
	if e.sparse {
		return &sparseReader{entry: e, body: b}
	}
	return io.LimitReader(b, e.Size)
}

// Content calls use with each span of the content that Open would return,
// avoiding copies where it can.
func (e *Entry) Content(b *Body, use func(Span) error) error {
	next := b.next
	if e.sparse {
		expanded, buffer := e.Open(b), make([]byte, min(e.Size, 64<<10))
		next = func(most int64) (Span, error) {
			n, err := io.ReadFull(expanded, buffer[:min(most, int64(len(buffer)))])
			return Span{Data: buffer[:n], Offset: piece.Made}, err
		}
	}
	for left := e.Size; left > 0; {
		span, err := next(left)
		if err != nil {
			return unexpected(err)
		}
		if err := use(span); err != nil {
			return err
		}
		left -= int64(len(span.Data))
	}
	return nil
}

// A sparseReader expands a sparse file, with zeros for its holes. It parses the
// entry again with archive/tar, which does not expose the sparse map.
type sparseReader struct {
	entry  *Entry
	body   *Body
	parser *tar.Reader
}

func (r *sparseReader) Read(p []byte) (int, error) {
	if r.parser == nil {
		r.parser = tar.NewReader(io.MultiReader(bytes.NewReader(r.entry.header), r.body))
		if _, err := r.parser.Next(); err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return 0, damaged(r.entry.Offset)
		}
	}
	n, err := r.parser.Read(p)
	switch {
	case r.body.stream.err != nil:
		return n, unexpected(r.body.stream.err)
	case err != nil && err != io.EOF:
		return n, damaged(r.entry.Offset)
	}
	return n, err
}
