package deflate

import (
	"bytes"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// A Splicer compresses bytes that mostly come from a deflate stream, by copying
// that stream's blocks.
//
// A run is a stretch of the source that reaches the output unchanged. A block
// refers back by at most one window. So a block that lies inside a run, at
// least a window after the run's start, decodes to the same bytes in the output
// and can be copied. Only the edges of runs are left for the Encoder. A zip's
// member refers to nothing before its start, so its first block can be copied too.
type Splicer struct {
	encoder *Encoder
	source  *Recorder // nil while there is nothing to copy from

	runStart, runEnd int64
	pending          bytes.Buffer // the last bytes of the run, held until it is known whether they fill a block
	joint            joint
}

// NewSplicer returns a Splicer that passes to e the bytes that it cannot copy.
func NewSplicer(e *Encoder) *Splicer { return &Splicer{encoder: e} }

// SetSource says which source the offsets of later writes are in. With nil,
// everything is compressed.
func (s *Splicer) SetSource(source *Recorder) error {
	if source == s.source {
		return nil
	}
	s.source, s.runStart, s.runEnd = source, piece.Made, piece.Made
	return s.EndRun()
}

// Write takes the next data. offset is its position in the decoded source, or
// piece.Made if it is not from the source.
func (s *Splicer) Write(data []byte, offset int64) error {
	if s.source == nil {
		offset = piece.Made
	}
	if offset != s.runEnd {
		if err := s.EndRun(); err != nil {
			return err
		}
		s.runStart, s.runEnd = offset, offset
	}
	if offset == piece.Made {
		return s.encode(data)
	}
	s.pending.Write(data)
	s.runEnd += int64(len(data))

	for s.pending.Len() > 0 {
		at := s.runEnd - int64(s.pending.Len())
		var err error
		switch block := s.source.first(max(at, s.source.selfContainedFrom(s.runStart))); {
		case block == nil:
			err = s.encode(s.pending.Next(s.pending.Len()))
		case block.start > at:
			err = s.encode(s.pending.Next(int(min(block.start, s.runEnd) - at)))
		case block == s.source.open, block.end > s.runEnd, block.end == s.runEnd && !block.isLast:
			// Wait even if the block ends exactly here. Whether its end is known yet
			// depends on how the source was cut into pieces, and the output must not
			// depend on that.
			return nil
		default:
			err = s.encoder.insert(s.joint.add(block), s.pending.Next(int(block.end-block.start)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// EndRun passes all that is held back to the Encoder.
func (s *Splicer) EndRun() error { return s.encode(s.pending.Next(s.pending.Len())) }

func (s *Splicer) encode(data []byte) error {
	if ending := s.joint.finish(); len(ending) > 0 {
		if err := s.encoder.insert(ending, nil); err != nil {
			return err
		}
	}
	_, err := s.encoder.Write(data)
	return err
}
