package tarstream

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Scanner reads the entries of a tar in order.
type Scanner struct {
	stream stream
	budget budget
	next   int64 // offset of the next entry
}

// NewScanner returns a Scanner of source.
func NewScanner(source piece.Source) *Scanner { return &Scanner{stream: stream{source: source}} }

// Tap registers tap, and calls it for the current piece and each later piece.
func (s *Scanner) Tap(tap piece.Tap) {
	s.stream.taps = append(s.stream.taps, tap)
	if s.stream.current != nil && s.stream.err == nil {
		tap(s.stream.current, s.stream.consumedUpTo)
	}
}

// Next returns the next entry. Its body is valid until the following call.
//
// Next returns io.EOF only when it has seen the end marker and read the source
// to its end, so that all checksums have passed.
func (s *Scanner) Next() (*Entry, *Body, error) { return s.At(s.next) }

// At is like Next, but skips ahead to the entry at offset.
func (s *Scanner) At(offset int64) (*Entry, *Body, error) {
	if err := s.stream.skipTo(offset); err != nil {
		return nil, nil, err
	}
	e, err := s.readHeader(offset)
	if err != nil {
		return nil, nil, err
	}
	if err := s.budget.spend(&e.Info); err != nil {
		return nil, nil, err
	}
	s.next = e.End
	return e, &Body{stream: &s.stream, start: s.stream.offset, at: s.stream.offset, end: e.End}, nil
}

func (s *Scanner) readHeader(offset int64) (*Entry, error) {
	if e := plainEntry(s.stream.rest, offset); e != nil {
		_, err := s.stream.take(int64(len(e.header)))
		return e, err
	}
	in := recorder{stream: &s.stream}
	h, err := tar.NewReader(&in).Next()
	switch {
	case err == io.EOF && len(in.recorded) == 2*blockSize && isZero(in.recorded):
		return nil, s.drain()
	case err != nil && !errors.Is(err, tar.ErrInsecurePath): // the destination decides which names are safe
		return nil, explain(err, &in, offset)
	}
	return newEntry(h, in.recorded, offset)
}

// StartAt makes Next begin with the entry at an offset. The source may leave out what
// lies before that.
func (s *Scanner) StartAt(offset int64) { s.next = offset }

// SkipBody reads on to the end of the last entry, so that the taps have seen all of it.
func (s *Scanner) SkipBody() error { return s.stream.skipTo(s.next) }

// Restart lets the Scanner continue after its source has ended or failed, for a
// source that now has more pieces. It returns the lowest offset that those
// pieces may have.
func (s *Scanner) Restart() int64 {
	s.stream.offset += int64(len(s.stream.rest))
	s.stream.current, s.stream.rest, s.stream.err = nil, nil, nil
	return s.stream.offset
}

// Trailer returns the length of the end marker and the zeros after it, once Next
// has returned io.EOF.
func (s *Scanner) Trailer() int64 { return s.stream.offset - s.next }

// drain reads what follows the end marker.
func (s *Scanner) drain() error {
	for {
		s.stream.consumedUpTo = s.stream.offset
		if err := s.stream.fill(); err != nil {
			return err
		}
		if data, _ := s.stream.take(MaxTotalSize); !isZero(data) {
			return fault.Damaged("the input has more data after its tar end marker at byte %d", s.next).
				WithHint("it is damaged, or several archives joined; give one whole archive")
		}
		// An archive without entries is one record at most.
		if zeros := s.Trailer(); zeros > maxTrailer || s.next == 0 && zeros > recordSize {
			return fault.Damaged("the input is all zeros from byte %d of the tar on, which is more than any tar's padding", s.next).
				WithHint("it looks like an unfinished download into a file of the full size; download it again")
		}
	}
}

func newEntry(h *tar.Header, header []byte, offset int64) (*Entry, error) {
	e := &Entry{
		Info: Info{Name: h.Name, Kind: kindOf(h), Offset: offset},
		Mode: fs.FileMode(h.Mode) & fs.ModePerm, ModTime: h.ModTime, header: header,
		sparse: h.Typeflag == tar.TypeGNUSparse,
	}
	for key := range h.PAXRecords {
		e.sparse = e.sparse || strings.HasPrefix(key, "GNU.sparse.")
		if h.Typeflag == tar.TypeXGlobalHeader && (key == "path" || key == "linkpath" || key == "size") {
			return nil, fault.Failed("a global tar header sets %q for all entries, which tar programs read differently", key).
				WithHint("pack the archive again without that option")
		}
	}
	switch h.Typeflag {
	case tar.TypeSymlink, tar.TypeLink:
		e.Link = h.Linkname
	case tar.TypeDir, tar.TypeChar, tar.TypeBlock, tar.TypeFifo, tar.TypeXGlobalHeader:
	case 'M':
		return nil, fault.Failed("the input is one volume of several").WithHint("pack it as a single archive")
	default:
		e.stored = h.Size
		if e.sparse {
			e.stored = storedSize(h, header)
		}
	}
	if e.stored < 0 {
		return nil, damaged(offset)
	}
	if e.Kind == File {
		e.Size = h.Size
	}
	// A global header's body has been parsed, but its padding has not been read.
	e.End = offset + padded(int64(len(header))+min(e.stored, MaxTotalSize))
	return e, nil
}

func isZero(data []byte) bool { return bytes.Count(data, []byte{0}) == len(data) }
