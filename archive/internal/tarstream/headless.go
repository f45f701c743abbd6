package tarstream

import (
	"bytes"
	"io/fs"
	"time"
)

// BodyOffset returns where the content starts of an entry that a [Layout] has placed at offset.
func BodyOffset(offset int64) int64 { return offset + blockSize }

// Padding returns how many zeros follow a content of the given size in a tar.
func Padding(size int64) int64 { return padded(size) - size }

// MakeAt is like [Scanner.At] for a source that has only the padded contents of some files, each
// at its [BodyOffset]. It makes the header itself.
func (s *Scanner) MakeAt(info Info, mode fs.FileMode, modTime time.Time) (*Entry, *Body, error) {
	if err := s.SkipBody(); err != nil {
		return nil, nil, err
	}
	e, _, err := Make(info, mode, modTime, bytes.NewReader(nil))
	if err != nil {
		return nil, nil, err
	}
	start := BodyOffset(info.Offset)
	s.stream.offset, s.next = start, info.End
	return e, &Body{stream: &s.stream, start: start, at: start, end: info.End}, nil
}
