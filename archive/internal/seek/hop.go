package seek

import (
	"math"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// A file is hopped over if it has this size, and gzip leaves at least this share of it.
// The end of any other is too hard to guess.
const (
	MinSize  = 512 << 10
	MinRatio = 0.8
)

const (
	// maxRatio is for bytes that do not shrink at all, with deflate's own framing.
	maxRatio = 1.002

	sampleSize = 32 << 10

	// A hop lands this far before the guessed end: a share of the way, within bounds.
	marginShare          = 0.05
	minMargin, maxMargin = 80 << 10, 16 << 20

	landingSize = 128 << 10 // in which a block must be found, and the window become known
	minGain     = 64 << 10
	maxGaps     = 2048 // each keeps a window
)

// Spares returns about how much a hop would spare of a file that takes packed bytes in gzip.
func Spares(size, packed int64) int64 {
	if size < MinSize || float64(packed) < MinRatio*float64(size) {
		return 0
	}
	return min(packed, size) * 9 / 10 // without its sample and its tail
}

// A gap is what a hop has left out. Offsets are those in the tar, as counted at the time.
type gap struct {
	from       inflate.Point
	end        int64 // of the file that was hopped over, where the next header was taken to be
	block      int64 // the bit at which the hop landed
	offset     int64 // of that block, if the guess is right
	guessedEnd int64 // in the file; the header came about there, or before
	doubt      float64
}

// A sample is the start of an unwanted file, as it goes by.
type sample struct {
	start, end, size int64 // of the file's body in the tar

	history          []byte
	point            inflate.Point // the last block that has a whole window in history
	fromBit, fromTar int64         // the first place inside the file where both are known
	isTar            bool
}

// add returns the share that gzip leaves of the file, once there is enough to tell.
func (s *sample) add(p *piece.Piece) (ratio float64, ok bool) {
	s.history = append(s.history[:copy(s.history, s.history[max(0, len(s.history)-inflate.WindowSize):])], p.Data...)
	s.isTar = s.isTar || tarstream.MayHoldHeader(p.Data[max(0, min(s.start-p.Offset, int64(len(p.Data)))):])
	mark := func(bit, offset int64) {
		if s.fromBit == 0 && offset >= s.start {
			s.fromBit, s.fromTar = bit, offset
		}
	}
	for _, b := range p.Origin.Blocks {
		mark(b.Bit, p.Offset+int64(b.At))
		if at := len(s.history) - len(p.Data) + b.At; at >= inflate.WindowSize {
			s.point = inflate.Point{Bit: b.Bit, Offset: p.Offset + int64(b.At), Window: append(s.point.Window[:0], s.history[at-inflate.WindowSize:at]...)}
		}
	}
	mark(p.Origin.To, p.End())
	if s.fromBit == 0 || p.End()-s.fromTar < sampleSize {
		return 0, false
	}
	ratio = float64(p.Origin.To-s.fromBit) / 8 / float64(p.End()-s.fromTar)
	return ratio, ratio < MinRatio || s.point.Bit > 0
}

// hop tries to go on near the end of the sampled file, of which last is the latest piece.
// If that fails, the run goes on as it was, and finds what was fetched meanwhile.
func (r *Reader) hop(s *sample, last *piece.Piece, ratio float64) error {
	here, requested := r.run.progress()
	left := s.end - last.End()
	way := float64(left) * min(ratio, maxRatio)
	end := here + int64(way)
	place := end - int64(min(max(marginShare*way, minMargin), maxMargin))
	if end >= r.link.size {
		return nil
	}
	r.skippable += place - here
	if place < requested+minGain {
		r.run.slowDown() // more such files are likely to follow
		return nil
	}
	landing, err := r.land(place, end)
	if err != nil {
		return err
	}
	tail, found := int64(0), false
	if landing != nil {
		jumped := float64(landing.Block/8 - here)
		likely, most := left-int64(jumped/min(ratio, maxRatio)), left-int64(jumped/maxRatio)
		tail, found = r.findHeader(landing, s.size, min(likely, most), most, end)
	}
	if !found {
		r.wasted += end - place
		r.link.locked(func() { r.link.keepOnly(here, requested+maxAhead) })
		return nil
	}
	g := gap{from: s.point, end: s.end, block: landing.Block, offset: s.end - tail, guessedEnd: end}
	g.doubt = math.Abs(float64(landing.Block/8-here)/float64(g.offset-last.End()) - ratio)
	r.gaps = append(r.gaps, g)
	r.run.close()
	r.run, r.sure = r.resume(landing, g.offset), end
	return nil
}

// land asks for the bytes from a place up to the guessed end, and starts to decode them.
func (r *Reader) land(place, end int64) (*inflate.Landing, error) {
	input := make([]byte, min(landingSize, r.link.size-place))
	r.link.locked(func() {
		size := max(end-place+r.link.meter.underWay(), landingSize)
		r.link.request(place, place+size, min(max(size/4, minPartSize), maxPartSize))
	})
	for at := 0; at < len(input); {
		n, err := r.link.readAt(input[at:], place+int64(at), func() bool { return false })
		if err != nil {
			return nil, err
		}
		at += n
	}
	landing := r.inflater.Land(input, place)
	if landing == nil || tarstream.MayHoldHeader(landing.Output[:len(landing.Output)-inflate.WindowSize]) {
		return nil, nil // it has come down among other entries
	}
	return landing, nil
}

// resume starts a run at a landing, whose first byte is given an offset.
func (r *Reader) resume(landing *inflate.Landing, offset int64) *run {
	end := offset + int64(len(landing.Output))
	next := newRun(r.link, r.inflater, landing.Bit()/8)
	next.first = &piece.Piece{
		Data: landing.Output[len(landing.Output)-inflate.WindowSize:], Offset: end - inflate.WindowSize,
		Origin: piece.Origin{From: landing.Bit(), To: landing.Bit()},
	}
	next.decoder = r.inflater.Resume(r.link.ctx, next, landing, end)
	return next
}

// findHeader returns how many bytes lie between a landing and the next header. It reads
// on to the likely number, so that a tar inside the file gives itself away.
func (r *Reader) findHeader(landing *inflate.Landing, fileSize, likely, most, sure int64) (tail int64, found bool) {
	const blockSize = 512
	scout, search := r.resume(landing, 0), tarstream.NewSearch(fileSize)
	defer scout.close()
	unseen := int64(len(landing.Output) - inflate.WindowSize)
	for {
		// An error is of the guess, or else the run that goes on will meet it too.
		p, err := scout.next(sure, false)
		if err != nil || scout.decoder.Members() > 0 || p.Origin.To/8-scout.start > maxMargin+maxAhead {
			return 0, false
		}
		for rest := p.Data; len(rest) > 0; {
			// In steps, so that what lies beyond the file is not held against a header.
			step := rest[:min(len(rest), 8*blockSize)]
			search.Add(step)
			rest = rest[len(step):]
			reached := p.End() - int64(len(rest))
			if tail, found = search.Found(); found && reached >= likely+blockSize || reached >= most+blockSize {
				return unseen + tail, found && unseen+tail <= most
			}
		}
	}
}
