package inflate

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

const (
	segmentSize = 256<<10 + WindowSize
	maxThreads  = 32

	// These bound the memory, whatever the data and the number of threads.
	maxChunkSize = 1 << 20
	inputBudget  = 16 << 20
	outputBudget = 96 << 20
	maxBacklog   = 30
)

// An Inflater holds the buffers that its Readers share.
type Inflater struct {
	threads int
	chunks  int // the most chunks in memory at once
	backlog int // segments that a job may decode ahead of the Reader

	readAhead int64

	input, output    *piece.Pool
	decoders, tables sync.Pool
	plain            *markerTable // converts wide symbols that include no marker
}

// New returns an Inflater that decodes on up to the given number of threads.
func New(threads int) *Inflater {
	threads = min(threads, maxThreads)
	chunks := threads + threads/4 + 3
	return newSized(threads, chunks, min(maxChunkSize, inputBudget/chunks), segmentSize)
}

func newSized(threads, chunks, chunkSize, segmentSize int) *Inflater {
	f := &Inflater{
		threads: threads, chunks: chunks, backlog: min(maxBacklog, outputBudget/chunks/segmentSize),
		input: piece.NewPool(chunkSize + 2*overhang), output: piece.NewPool(segmentSize),
		plain: new(markerTable), readAhead: int64((chunks + 1) * chunkSize),
	}
	f.decoders.New = func() any { return new(decoder) }
	f.tables.New = func() any { return new(markerTable) }
	f.plain.learn(nil)
	return f
}

// ReadAhead returns how much input must be available to a Reader to keep all
// threads busy.
func (f *Inflater) ReadAhead() int64 { return f.readAhead }

// A Point is a block from which decoding can start. The zero Point is the start
// of the file.
type Point struct {
	Bit    int64  // position in the file
	Offset int64  // position in the decoded stream
	Window []byte // the output before the point; only the bytes that are referred to matter

	// Before is the checksum of the member up to here. With nil, that member goes unchecked.
	Before *piece.Checksum
}

// A Reader is the [piece.Source] of a gzip stream of any number of members.
type Reader struct {
	*Inflater
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	busy    chan struct{} // a token for each job that is using a thread
	room    chan struct{} // a token for each chunk in memory

	unread     atomic.Int32  // segments that jobs have sent, and the Reader has not yet received
	runningLow chan struct{} // signalled when the Reader no longer has plenty

	oldest  *chunk // the oldest chunk that is still in memory
	job     *job   // the job whose segments come next
	current *segment
	offset  int64
	member  piece.Checksum // checksum of the current gzip member so far
	partial bool           // the member's start was not read, so it cannot be checked
	members int            // the number of gzip members that have ended
	claimed uint32         // the length in the last trailer
	guesses int            // the number of guesses that were right
	err     error
}

// Open starts to decode src, which holds the file from byte from.Bit/8 on.
func (f *Inflater) Open(ctx context.Context, src io.Reader, from Point) *Reader {
	first := f.decoders.Get().(*decoder)
	first.start(from.Bit, from.Window, 0)
	if from.Bit == 0 {
		first.phase = atMember
	}
	r := f.open(ctx, src, first, from.Offset)
	if from.Before != nil {
		r.member, r.partial = *from.Before, false
	}
	return r
}

func (f *Inflater) open(ctx context.Context, src io.Reader, first *decoder, offset int64) *Reader {
	r := &Reader{
		Inflater: f, offset: offset, partial: first.bit > 0,
		busy: make(chan struct{}, f.threads), room: make(chan struct{}, f.chunks), runningLow: make(chan struct{}, 1),
		oldest: &chunk{linked: make(chan struct{})}, // an empty list head, before the first chunk
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	lead := r.oldest
	r.running.Go(func() { r.feed(src, lead, first) })
	return r
}

// Next implements [piece.Source].
func (r *Reader) Next() (*piece.Piece, error) {
	r.releaseCurrent()
	if r.err != nil {
		return nil, r.err
	}
	s := r.receive()
	if s == nil {
		r.err = context.Cause(r.ctx)
		return nil, r.err
	}
	r.releaseBefore(s.chunk)
	r.current, r.err = s, s.err
	s.Offset = r.offset
	r.offset += int64(len(s.Data))

	s.Origin.Before, s.Origin.EndsMember = r.member, s.trailer != nil
	r.member.CRC = piece.CombineCRC(r.member.CRC, s.CRC, len(s.Data))
	r.member.Size += uint32(len(s.Data))
	if s.trailer != nil {
		if *s.trailer != r.member && !r.partial && (s.err == nil || s.err == io.EOF) {
			r.err = fault.Damaged("the input has damaged gzip data: the checksum before byte %d does not match", s.Origin.To/8)
		}
		r.member, r.partial = piece.Checksum{}, false
		r.members, r.claimed = r.members+1, s.trailer.Size
	}
	return &s.Piece, nil
}

// Members returns how many gzip members have been read to their end.
func (r *Reader) Members() int { return r.members }

// ClaimedSize returns the length, modulo 2^32, in the trailer of the last
// member that has ended.
func (r *Reader) ClaimedSize() uint32 { return r.claimed }

// receive returns the next segment, or nil if the Reader was cancelled.
func (r *Reader) receive() *segment {
	if r.job == nil {
		select {
		case <-r.oldest.linked:
		case <-r.ctx.Done():
			return nil
		}
		r.oldest = r.oldest.next
		r.job = r.oldest.job
	}
	for r.ctx.Err() == nil {
		if s, ok := <-r.job.segments; ok {
			r.countReceived()
			return s
		}
		if r.job.successor != nil {
			r.job, r.guesses = r.job.successor, r.guesses+1
		}
	}
	return nil
}

// hasPlenty reports whether enough output is waiting to keep the Reader's caller busy while a new
// job gets going. With two threads, that is half of what one job may decode ahead.
func (r *Reader) hasPlenty() bool { return 4*int(r.unread.Load()) > r.backlog*r.threads }

func (r *Reader) countReceived() {
	r.unread.Add(-1)
	if r.hasPlenty() {
		return
	}
	select {
	case r.runningLow <- struct{}{}:
	default:
	}
}

// releaseBefore recycles the chunks before ch. A job that guessed wrong may
// still be reading its chunk, so such jobs are cancelled and awaited first.
func (r *Reader) releaseBefore(ch *chunk) {
	for ; r.oldest != ch; r.oldest = r.oldest.next {
		if j := r.oldest.job; j != r.job {
			j.cancel()
			<-j.done
		}
		r.oldest.buffer.Release()
		<-r.room
	}
}

func (r *Reader) releaseCurrent() {
	if r.current != nil {
		r.current.Buffer.Release()
		r.current = nil
	}
}

// Close implements [piece.Source].
func (r *Reader) Close() {
	r.cancel()
	r.running.Wait()
	r.releaseCurrent()
	for ch := r.oldest; ch != nil; ch = ch.next {
		if ch.buffer != nil {
			ch.buffer.Release()
		}
	}
	r.oldest = nil
}
