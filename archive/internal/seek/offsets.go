package seek

import "github.com/rocm-prune/rocm-prune/archive/internal/piece"

// The three kinds of offset. Sizes and distances are plain numbers.
type (
	bitOffset  int64 // in the compressed file, in bits
	fileOffset int64 // in the compressed file, in bytes
	tarOffset  int64 // in the decoded tar
)

func (b bitOffset) inFile() fileOffset { return fileOffset(b / 8) }

func (o fileOffset) plus(size int64) fileOffset     { return o + fileOffset(size) }
func (o fileOffset) minus(earlier fileOffset) int64 { return int64(o - earlier) }
func (o tarOffset) plus(size int64) tarOffset       { return o + tarOffset(size) }
func (o tarOffset) minus(earlier tarOffset) int64   { return int64(o - earlier) }

// A place is one point in the stream, as an offset in both the compressed file
// and the tar.
type place struct {
	bit bitOffset
	tar tarOffset
}

func endOf(p *piece.Piece) place { return place{bitOffset(p.Origin.To), tarOffset(p.End())} }

func startOf(b piece.Block, in *piece.Piece) place {
	return place{bitOffset(b.Bit), tarOffset(in.Offset).plus(int64(b.At))}
}

// ratioSince returns the compressed size divided by the decoded size, between
// two places.
func (p place) ratioSince(earlier place) float64 {
	return float64(p.bit-earlier.bit) / 8 / float64(p.tar.minus(earlier.tar))
}
