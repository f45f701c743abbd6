package tarstream

import (
	"archive/tar"
	"io"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// recordSize is what tar programs round an archive up to.
const recordSize = 20 * blockSize

// A Writer writes entries as the blocks that they were read from.
type Writer struct {
	write func(data []byte, offset int64) error
	size  int64
	// The current entry's content ends at contentEnd, and its padding at entryEnd.
	contentEnd, entryEnd int64
}

// NewWriter returns a Writer that passes its bytes to write, along with their
// offset in the input's tar, or piece.Made.
func NewWriter(write func(data []byte, offset int64) error) *Writer { return &Writer{write: write} }

// Put writes an entry.
func (w *Writer) Put(e *Entry, body *Body) error {
	w.contentEnd = w.size + int64(len(e.header)) + e.stored
	w.entryEnd = padded(w.contentEnd)
	span := Span{Data: e.header, Offset: e.Offset}
	if e.made {
		span.Offset = piece.Made
	}
	for {
		w.size += int64(len(span.Data))
		err := w.write(span.Data, span.Offset)
		if err != nil {
			return err
		}
		if span, err = body.next(MaxTotalSize); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Size returns how many bytes the entries so far have taken.
func (w *Writer) Size() int64 { return w.size }

// Trailer returns the usual length of an end marker with its padding.
func (w *Writer) Trailer() int64 {
	return (w.size+2*blockSize+recordSize-1)/recordSize*recordSize - w.size
}

// End writes the end marker, as trailer zero bytes. It tells a reader that the
// archive is complete.
func (w *Writer) End(trailer int64) error {
	zeros := make([]byte, recordSize)
	for ; trailer > 0; trailer -= recordSize {
		if err := w.write(zeros[:min(trailer, recordSize)], piece.Made); err != nil {
			return err
		}
	}
	return nil
}

// Break ends the archive in a way that makes every reader fail.
//
// Simply stopping has that effect only inside an entry's content. Between
// entries, GNU tar, bsdtar and Python all take it for the end of the archive.
// But each of them refuses a PAX header whose body never comes.
func (w *Writer) Break() error {
	if w.size < w.contentEnd {
		return nil
	}
	padding := make([]byte, w.entryEnd-w.size)
	return w.write(slices.Concat(padding, breakBlock()), piece.Made)
}

func breakBlock() []byte { return recordBlock(tar.TypeXHeader, 2*blockSize) }
