package seek

import (
	"math"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

const (
	// maxRatio is the compression ratio of incompressible bytes, including
	// deflate's framing.
	maxRatio = 1.002

	// A skip lands before the guessed end, by marginShare of the distance, within
	// these bounds.
	marginShare          = 0.05
	minMargin, maxMargin = 160 << 10, 16 << 20

	landingSize = 192 << 10 // enough for two stored blocks, which identify a block start, and a window
	maxGaps     = 1024      // bounds the memory, since each gap stores a window
)

// A gap is the range that a skip has left out. Its tar offsets are provisional:
// they assume that earlier gaps held no entries.
type gap struct {
	from       inflate.Point
	end        tarOffset  // the end of the skipped file, where the next header was assumed to be
	landing    place      // the block at which the skip landed, if the guess is right
	guessedEnd fileOffset // the next header was at or before about this offset
	doubt      float64
}

// skip tries to continue near the end of the sampled file, if that saves time.
// here is how far the file has been decoded. If the attempt fails, the current
// run continues unchanged.
func (r *Reader) skip(s *sampling, here place, ratio float64) error {
	ratio = min(ratio, maxRatio)
	left := s.end.minus(here.tar)
	way := float64(left) * ratio
	end := here.bit.inFile().plus(int64(way))
	target := end.plus(-int64(min(max(marginShare*way, minMargin), maxMargin)))
	p := paceOf(r.file)
	minGain := max(p.minGain(), r.file.Size()/(4*maxGaps)) // save the limited number of gaps for the large files
	if end >= r.run.input.size || target.minus(here.bit.inFile()) < p.least()+minGain {
		return nil
	}
	if target.minus(r.run.requested()) < minGain {
		r.run.missChance()
		return nil
	}

	in := openInput(r.ctx, r.file, target)
	landing, err := r.land(in, end, p)
	tail, found := int64(0), false
	if landing != nil {
		jumped := float64(bitOffset(landing.Block).inFile().minus(here.bit.inFile()))
		likely, most := left-int64(jumped/ratio), left-int64(jumped/maxRatio)
		tail, found = r.findHeader(in, landing, s.size, min(likely, most), most, end)
	}
	if !found {
		r.wasted += in.requested.minus(target) + p.lag
		in.close()
		return err
	}
	g := gap{from: s.point, end: s.end, landing: place{bitOffset(landing.Block), s.end.plus(-tail)}, guessedEnd: end}
	g.doubt = math.Abs(g.landing.ratioSince(here) - ratio)
	r.gaps = append(r.gaps, g)
	r.run.close()
	in.isKeeping = false
	r.run, r.neededUpTo = r.resume(in, landing, g.landing.tar), end
	return nil
}

// land requests the bytes up to the guessed end, and starts to decode them. It
// returns nil if it finds no usable place to continue from.
func (r *Reader) land(in *input, end fileOffset, p pace) (*inflate.Landing, error) {
	size := max(end.minus(in.start)+p.least(), landingSize)
	in.request(in.start.plus(size), p.partSize(size))
	in.isKeeping = true
	start := make([]byte, min(landingSize, in.size.minus(in.start)))
	for at := 0; at < len(start); {
		n, err := in.readAt(start[at:], in.start.plus(int64(at)))
		if err != nil {
			return nil, err
		}
		at += n
	}
	landing := r.inflater.Land(start, int64(in.start))
	if landing == nil || tarstream.MayHoldHeader(landing.Output[:len(landing.Output)-inflate.WindowSize]) {
		return nil, nil // no block was found, or the skip has overshot into other entries
	}
	return landing, nil
}

// resume starts a run at a landing. offset is the tar offset to assume for the
// landing's first byte.
func (r *Reader) resume(in *input, landing *inflate.Landing, offset tarOffset) *run {
	end := int64(offset) + int64(len(landing.Output))
	next := newRun(in, bitOffset(landing.Bit()).inFile(), paceOf(r.file))
	next.first = &piece.Piece{
		Data: landing.Output[len(landing.Output)-inflate.WindowSize:], Offset: end - inflate.WindowSize,
		Origin: piece.Origin{From: landing.Bit(), To: landing.Bit()},
	}
	next.decoder = r.inflater.Resume(r.ctx, next, landing, end)
	return next
}

// findHeader returns how many decoded bytes lie between a landing and the next
// tar header. It keeps reading for at least likely bytes, to rule out headers
// of a tar nested inside the file. A header beyond most bytes is rejected.
func (r *Reader) findHeader(in *input, landing *inflate.Landing, fileSize, likely, most int64, neededUpTo fileOffset) (tail int64, found bool) {
	const blockSize = 512
	scout, search := r.resume(in, landing, 0), tarstream.NewSearch(fileSize)
	defer scout.stop()
	unseen := int64(len(landing.Output) - inflate.WindowSize)
	for {
		// An error here is not reported. Either the guess was wrong, or the current
		// run will meet the same error.
		p, err := scout.next(neededUpTo, paceOf(r.file))
		if err != nil || scout.decoder.Members() > 0 || endOf(p).bit.inFile().minus(in.start) > 2*maxMargin {
			return 0, false
		}
		for rest := p.Data; len(rest) > 0; {
			// Search in small steps, so that data past the file's end cannot
			// invalidate a header that was already found.
			step := rest[:min(len(rest), 8*blockSize)]
			search.Add(step)
			rest = rest[len(step):]
			reached := p.End() - int64(len(rest))
			tail, found = search.Found()
			if found && reached >= likely+blockSize || reached >= most+blockSize {
				return unseen + tail, found && unseen+tail <= most
			}
		}
	}
}
