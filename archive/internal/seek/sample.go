package seek

import (
	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// A file is skipped only if it has at least minSize bytes and a compression
// ratio of at least minRatio. Otherwise its end is too hard to guess.
const (
	minSize  = 512 << 10
	minRatio = 0.8
)

const sampleSize = 32 << 10

// Spares estimates how many bytes a skip would save on a file of the given size
// that takes packed bytes in gzip.
func Spares(size, packed int64) int64 {
	if size < minSize || float64(packed) < minRatio*float64(size) {
		return 0
	}
	return min(packed, size) * 9 / 10 // less the sample and the tail, which are still read
}

// A sampling measures the compression ratio at the start of an unwanted file.
type sampling struct {
	start, end tarOffset // the file's body in the tar
	size       int64

	history []byte
	point   inflate.Point // the last block that has a whole window in history
	from    place         // the first place inside the file; zero until it is reached
	isTar   bool
}

// add takes the next piece. It returns the file's compression ratio once the
// sample is large enough.
func (s *sampling) add(p *piece.Piece) (ratio float64, ok bool) {
	s.history = append(s.history[:copy(s.history, s.history[max(0, len(s.history)-inflate.WindowSize):])], p.Data...)
	before := min(max(0, s.start.minus(tarOffset(p.Offset))), int64(len(p.Data)))
	s.isTar = s.isTar || tarstream.MayHoldHeader(p.Data[before:])
	for _, b := range p.Origin.Blocks {
		s.mark(startOf(b, p))
		if at := len(s.history) - len(p.Data) + b.At; at >= inflate.WindowSize {
			s.point = inflate.Point{Bit: b.Bit, Offset: p.Offset + int64(b.At), Window: append(s.point.Window[:0], s.history[at-inflate.WindowSize:at]...)}
		}
	}
	end := endOf(p)
	s.mark(end)
	if s.from.bit == 0 || end.tar.minus(s.from.tar) < sampleSize {
		return 0, false
	}
	ratio = end.ratioSince(s.from)
	return ratio, ratio < minRatio || s.point.Bit > 0
}

func (s *sampling) mark(p place) {
	if s.from.bit == 0 && p.tar >= s.start {
		s.from = p
	}
}
