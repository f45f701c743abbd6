package index

import (
	"crypto/sha256"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// A read always starts at an entry, so restart points are placed only in blocks
// where an entry starts: after minSpacing where the entry's group changes, and
// otherwise after maxSpacing, so that single files can be fetched cheaply too.
// The distances are in bits of the tarball.
const (
	minSpacing = 8 * 32 << 10
	maxSpacing = 8 * 512 << 10

	// A point is logged after logSpacing or logInterval, whichever comes first.
	// That bounds the progress that a stopped run loses, apart from the entry it
	// was reading.
	logSpacing  = 8 * 2 << 20
	logInterval = 100 * time.Millisecond
)

const (
	// lookAhead is how much output after a point must be decoded to learn which
	// bytes of the point's window are used.
	lookAhead = 2 * inflate.WindowSize

	// maxHistory limits the pieces that are retained. If a block's window has
	// already been released, the block gets no point, and reads start at an
	// earlier point.
	maxHistory = 32

	maxLandmarkSize = 32
)

// BuildOptions says what a Builder makes.
type BuildOptions struct {
	WithSHA256 bool
	From       *Index // a partial index to continue, which overrides WithSHA256; may be nil

	// Log receives the index as it grows. It may be nil. After a failed Write it
	// is not used again.
	Log io.Writer

	// Source returns the tarball's size (or -1) and its [Version] (or "").
	Source func() (size int64, version string)
}

// A Builder makes an index while a tarball is being read. The caller must pass
// it the tarball's bytes with Write, the decoded pieces with Observe, and the
// entries with Add.
type Builder struct {
	hasher
	index    Index
	source   func() (size int64, version string)
	inflater *inflate.Inflater
	digester Digester
	digested int // the number of entries whose digest is complete

	history        []piece.Piece
	marks          []point // blocks whose entries are not all known yet
	boundaries     []bool  // for each entry, whether it starts a new group
	started, ended int     // the number of entries whose first block, and whose last block, has been processed
	members        int     // gzip members that have ended; those before a partial index's end count as one
	trailer        landmark

	window, bytesAtPoint []byte // scratch buffers, reused for each point

	log      *encoder // nil if there is none
	due      *Index   // the next partial index to write to the log; may be nil
	loggedAt time.Time
	loggedTo int64 // the bit of the last point in the log

	isUnprovable bool // the tarball has several gzip members and no strong ETag, so no run could resume past the first
}

// NewBuilder returns a Builder for a read from the start of the tarball or,
// with opts.From, of [Index.Rest].
func NewBuilder(opts BuildOptions) *Builder {
	b := &Builder{source: opts.Source, inflater: inflate.New(1)}
	b.index.HasDigests, b.index.HasSHA256 = true, opts.WithSHA256
	if opts.Log != nil {
		b.log = &encoder{out: opts.Log}
	}
	if opts.From != nil {
		b.resumeFrom(opts.From)
	} else if opts.WithSHA256 {
		b.hash = sha256.New()
	}
	return b
}

func (b *Builder) resumeFrom(x *Index) {
	rest, _ := x.Rest()
	b.size, b.index.HasSHA256 = rest.Start, x.HasSHA256
	if x.HasSHA256 {
		b.hash, b.states = x.hashBefore(rest.Start/cellSize), slices.Clip(x.states)
	}
	b.index.Entries, b.index.points = slices.Clip(x.Entries), slices.Clip(x.points)
	count := len(x.Entries)
	b.started, b.ended, b.digested, b.boundaries = count, count, count, make([]bool, count)
	if !x.HasOneChecksum {
		b.members = 1
	}
	b.due = x
}

// SHA256 returns the digest of the tarball, or nil if none is computed.
func (b *Builder) SHA256() []byte {
	if b.hash == nil {
		return nil
	}
	return b.hash.Sum(nil)
}

// Logged returns how many bytes of the tarball the logged index covers.
func (b *Builder) Logged() int64 { return b.loggedTo / 8 }

// CanResume reports whether the log has a point from which a later run could resume, or may still get one.
func (b *Builder) CanResume() bool { return b.loggedTo > 0 || !b.isUnprovable }

// Add takes the next entry. boundary says that the entry starts a new group, so
// a later run may want it without the previous entry.
func (b *Builder) Add(e *tarstream.Entry, body *tarstream.Body, boundary bool) {
	b.endDigest()
	b.digester.Begin(e, body)
	b.index.Entries = append(b.index.Entries, Entry{Info: e.Info, Mode: e.Mode, ModTime: e.ModTime})
	b.boundaries = append(b.boundaries, boundary)
}

func (b *Builder) endDigest() {
	if b.digested < len(b.index.Entries) {
		b.index.Entries[b.digested].Digest = b.digester.Sum()
		b.digested++
	}
}

// Observe is a [piece.Tap].
func (b *Builder) Observe(p *piece.Piece, consumedUpTo int64) {
	b.digester.Observe(p, consumedUpTo)
	p.Buffer.Retain()
	p.Origin.Buffer.Retain()
	b.history = append(b.history, *p)
	if p.Origin.EndsMember {
		b.members++
		b.trailer = landmark{p.Origin.To/8 - gzipTrailerSize, string(p.Origin.Bytes[len(p.Origin.Bytes)-gzipTrailerSize:])}
	}
	for _, block := range p.Origin.Blocks {
		offset := p.Offset + int64(block.At)
		if len(b.marks) == 0 || offset > b.marks[len(b.marks)-1].offset {
			b.marks = append(b.marks, point{bit: block.Bit, offset: offset})
		}
	}
	for len(b.marks) > 1 && b.marks[1].offset <= consumedUpTo && b.marks[0].offset+lookAhead <= p.End() {
		b.passBlock()
	}
	for len(b.history) > maxHistory || len(b.marks) > 0 && b.history[0].End() < b.marks[0].offset-inflate.WindowSize {
		b.history[0].Buffer.Release()
		b.history[0].Origin.Buffer.Release()
		b.history = b.history[1:]
	}
	b.logWhatIsDue()
}

// Finish returns the index, once the tarball has been read to its end.
func (b *Builder) Finish(trailer int64) *Index {
	b.endDigest()
	b.marks = append(b.marks, point{bit: 8 * b.size, offset: math.MaxInt64})
	for len(b.marks) > 1 {
		b.passBlock()
	}
	x := b.index // a copy, which does not keep the Builder's buffers alive
	x.Size, x.Trailer, x.states, x.landmark, x.HasOneChecksum = b.size, trailer, b.states, b.trailer, b.members == 1
	copy(x.SHA256[:], b.SHA256())
	if !x.HasOneChecksum {
		_, x.Version = b.source()
	}
	if b.writeToLog(&x) {
		b.loggedTo = 8 * x.Size
	}
	return &x
}

// passBlock removes the oldest block from marks. It records the end of each
// entry that ends in the block, and adds a restart point there if one is due.
func (b *Builder) passBlock() {
	block, next, entries := b.marks[0], b.marks[1], b.index.Entries
	b.marks = b.marks[1:]
	distance := block.bit
	if n := len(b.index.points); n > 0 {
		distance -= b.index.points[n-1].bit
	}
	before, wanted := b.started, false
	for ; b.started < len(entries) && entries[b.started].Offset < next.offset; b.started++ {
		wanted = wanted || distance >= maxSpacing || distance >= minSpacing && b.boundaries[b.started]
	}
	for ; b.ended < len(entries) && entries[b.ended].End <= next.offset; b.ended++ {
		entries[b.ended].end = (next.bit + 7) / 8
	}
	if !wanted {
		return
	}
	source := b.addPoint(block)
	if source != nil && b.log != nil && (block.bit-b.loggedTo >= logSpacing || time.Since(b.loggedAt) >= logInterval) {
		b.due = b.upToLastPoint(before, source)
	}
}

// addPoint adds a restart point, and returns the compressed bytes that follow
// it. It adds nothing and returns nil if the point's window is no longer in
// history.
func (b *Builder) addPoint(at point) []byte {
	windowStart := max(0, at.offset-inflate.WindowSize)
	if b.history[0].Offset > windowStart {
		return nil
	}
	window, source := b.window[:0], b.bytesAtPoint[:0]
	for _, p := range b.history {
		if p.Offset >= at.offset+lookAhead {
			break
		}
		clamp := func(offset int64) int64 { return min(max(offset-p.Offset, 0), int64(len(p.Data))) }
		window = append(window, p.Data[clamp(windowStart):clamp(at.offset)]...)
		skip := at.bit>>3 + int64(len(source)) - p.Origin.From>>3
		if len(source) < lookAhead && skip < int64(len(p.Origin.Bytes)) {
			rest := p.Origin.Bytes[skip:]
			source = append(source, rest[:min(len(rest), lookAhead-len(source))]...)
		}
	}
	b.window, b.bytesAtPoint = window, source
	at.window = packWindow(b.inflater.Sparse(inflate.Point{Bit: at.bit, Window: window}, source))
	b.index.points = append(b.index.points, at)
	return source
}

// upToLastPoint returns the partial index with the given number of entries, which are those
// that start before the last point. source is the tarball from there on.
func (b *Builder) upToLastPoint(entries int, source []byte) *Index {
	x := b.index
	last := x.points[len(x.points)-1]
	x.Entries, x.IsPartial, x.HasOneChecksum = x.Entries[:entries], true, b.members == 0
	x.landmark = landmark{last.bit / 8, string(source[:min(len(source), maxLandmarkSize)])}
	for _, p := range b.history {
		if p.Origin.From <= last.bit && last.bit < p.Origin.To {
			before := p.Data[:last.offset-p.Offset]
			x.checksum = piece.Checksum{CRC: crc32.Update(p.Origin.Before.CRC, crc32.IEEETable, before), Size: p.Origin.Before.Size + uint32(len(before))}
		}
	}
	return &x
}

// logWhatIsDue writes b.due to the log, but not before the tarball's size is
// known and the SHA-256 has covered all cells that its entries need.
func (b *Builder) logWhatIsDue() {
	if b.due == nil {
		return
	}
	x := *b.due
	x.Size, x.Version = b.source()
	x.states = b.statesSoFar()
	if x.Size <= 0 || !x.hasItsStates() {
		return
	}
	b.due = nil
	if b.isUnprovable = !x.HasOneChecksum && !x.HasVersion(x.Version); !b.isUnprovable && b.writeToLog(&x) {
		b.loggedTo, b.loggedAt = x.points[len(x.points)-1].bit, time.Now()
	}
}

func (b *Builder) writeToLog(x *Index) bool {
	if b.log != nil && b.log.write(x) != nil {
		b.log = nil
	}
	return b.log != nil
}
