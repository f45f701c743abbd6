package seek

import (
	"math"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

const (
	// maxRatio is for bytes that do not shrink at all, with deflate's own framing.
	maxRatio = 1.002

	// A hop lands this far before the guessed end: a share of the way, within bounds.
	marginShare          = 0.05
	minMargin, maxMargin = 160 << 10, 16 << 20

	landingSize = 192 << 10 // two stored blocks to find one by, and a window
	maxGaps     = 1024      // each keeps a window
)

// A gap is what a hop has left out. Offsets in the tar are as they were counted at the time.
type gap struct {
	from       inflate.Point
	end        tarOffset  // of the file that was hopped over, where the next header was taken to be
	landing    place      // the block at which the hop landed, if the guess is right
	guessedEnd fileOffset // the header came about there, or before
	doubt      float64
}

// hop tries to go on near the end of the sampled file, if that is worth the wait. here is how
// far it has been decoded. If the hop fails, the run goes on as it was.
func (r *Reader) hop(s *sampling, here place, ratio float64) error {
	ratio = min(ratio, maxRatio)
	left := s.end.minus(here.tar)
	way := float64(left) * ratio
	end := here.bit.inFile().plus(int64(way))
	target := end.plus(-int64(min(max(marginShare*way, minMargin), maxMargin)))
	p := paceOf(r.file)
	minGain := max(p.minGain(), r.file.Size()/(4*maxGaps)) // the gaps must last for the large files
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
	r.run, r.sure = r.resume(in, landing, g.landing.tar), end
	return nil
}

// land asks for the bytes up to the guessed end, and starts to decode them. It returns nil
// if that is of no use.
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
		return nil, nil // it has come down among other entries
	}
	return landing, nil
}

// resume starts a run at a landing, whose first byte is given an offset.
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

// findHeader returns how many bytes lie between a landing and the next header. It reads
// on to the likely number, so that a tar inside the file gives itself away.
func (r *Reader) findHeader(in *input, landing *inflate.Landing, fileSize, likely, most int64, sure fileOffset) (tail int64, found bool) {
	const blockSize = 512
	scout, search := r.resume(in, landing, 0), tarstream.NewSearch(fileSize)
	defer scout.stop()
	unseen := int64(len(landing.Output) - inflate.WindowSize)
	for {
		// An error is of the guess, or else the run that goes on will meet it too.
		p, err := scout.next(sure, paceOf(r.file))
		if err != nil || scout.decoder.Members() > 0 || endOf(p).bit.inFile().minus(in.start) > 2*maxMargin {
			return 0, false
		}
		for rest := p.Data; len(rest) > 0; {
			// In steps, so that what lies beyond the file is not held against a header.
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
