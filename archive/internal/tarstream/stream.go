package tarstream

import (
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A stream is a position in the pieces of a tar.
type stream struct {
	source       piece.Source
	taps         []piece.Tap
	consumedUpTo int64

	current *piece.Piece
	rest    []byte // what is left of the current piece
	offset  int64  // where rest starts in the tar
	err     error
}

// fill makes rest hold at least a byte.
func (s *stream) fill() error {
	for len(s.rest) == 0 && s.err == nil {
		var p *piece.Piece
		if p, s.err = s.source.Next(); s.err != nil {
			break
		}
		for _, tap := range s.taps {
			tap(p, s.consumedUpTo)
		}
		s.current, s.rest, s.offset = p, p.Data, p.Offset
		if p.End() > MaxTotalSize {
			s.err = fault.PastLimit("1 TiB unpacked")
		}
	}
	return s.err
}

// take returns between 1 and most bytes. The end of the source counts as a
// truncation.
func (s *stream) take(most int64) ([]byte, error) {
	if err := s.fill(); err != nil {
		return nil, unexpected(err)
	}
	data := s.rest[:min(most, int64(len(s.rest)))]
	s.rest = s.rest[len(data):]
	s.offset += int64(len(data))
	return data, nil
}

// next is like take, but also marks all earlier bytes as consumed.
func (s *stream) next(most int64) (Span, error) {
	s.consumedUpTo = s.offset
	data, err := s.take(most)
	if err != nil {
		return Span{}, err
	}
	span := Span{Data: data, Offset: s.offset - int64(len(data)), Buffer: s.current.Buffer}
	if len(data) == len(s.current.Data) {
		span.CRC = s.current.CRC
	}
	return span, nil
}

// skipTo moves on to offset. The source may leave out what lies before it.
func (s *stream) skipTo(offset int64) error {
	s.consumedUpTo = offset
	for s.offset < offset {
		if err := s.fill(); err != nil {
			return unexpected(err)
		}
		n := max(0, min(offset-s.offset, int64(len(s.rest))))
		s.rest, s.offset = s.rest[n:], s.offset+n
	}
	if s.offset > offset {
		return fault.Damaged("the input has no entry at byte %d of the tar, where one was expected", offset)
	}
	return nil
}

func unexpected(err error) error {
	if err == io.EOF {
		return fault.Cut()
	}
	return err
}

// A recorder is the reader that archive/tar parses a header from. That package
// never reads ahead, so the recording is exactly the header.
type recorder struct {
	*stream
	recorded []byte
	failure  error // an error from the stream or a limit, as opposed to a parse error
}

func (r *recorder) Read(p []byte) (int, error) {
	if len(r.recorded) > maxHeader {
		r.failure = fault.PastLimit("1 MiB for a tar metadata record")
		return 0, r.failure
	}
	data, err := r.take(int64(len(p)))
	r.recorded, r.failure = append(r.recorded, data...), err
	return copy(p, data), err
}
