package inflate

import (
	"io"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// overhang is how many bytes of the next chunk each chunk repeats at its end,
// so that a header or symbol that starts in a chunk can be read from one slice.
// In the last chunk the overhang is zeros.
const overhang = 512

// maxChunkTime ends a chunk early on a slow network, because bytes that wait in
// an unfinished chunk are lost if the run is stopped.
const maxChunkTime = 100 * time.Millisecond

// A PacedSource is an input that chooses the size of each chunk. Small chunks
// decode more slowly, but waste less if the rest of the input turns out not to
// be needed.
type PacedSource interface {
	io.Reader
	NextChunkSize() int
}

// A chunk is a stretch of the compressed input.
type chunk struct {
	offset  int64  // in the file
	data    []byte // size bytes and the overhang
	size    int
	filled  int   // bytes of data that came from the file
	end     error // in the last chunk: io.EOF, or why reading failed
	isSmall bool  // too small to be worth decoding in parallel
	buffer  *piece.Buffer
	job     *job

	linked chan struct{} // closed once next is set
	next   *chunk
}

// feed cuts src into chunks and starts their jobs. The first job continues with
// the given decoder, and so has nothing to guess.
func (r *Reader) feed(src io.Reader, last *chunk, first *decoder) {
	var carry []byte
	for offset := first.bit >> 3; ; {
		select {
		case r.room <- struct{}{}:
		case <-r.ctx.Done():
			return
		}
		ch := &chunk{offset: offset, buffer: r.input.Get(), linked: make(chan struct{})}
		ch.read(src, carry)
		ch.job = r.newJob(ch, last.job, first)
		if ch.end == nil {
			// A copy, since the buffer may be recycled before the next read.
			carry = append(carry[:0], ch.data[ch.size:]...)
		}
		last.next = ch
		close(last.linked)
		if ch.end != nil {
			return
		}
		last, first, offset = ch, nil, offset+int64(ch.size)
	}
}

// read fills the chunk with carry and then from src.
func (ch *chunk) read(src io.Reader, carry []byte) {
	buf := ch.buffer.Bytes
	want := len(buf) - overhang // leave room for the zero overhang, in case the file ends at the end of buf
	if paced, ok := src.(PacedSource); ok {
		const leastToShare = 96 << 10 // a block or two
		want = min(want, paced.NextChunkSize()+overhang)
		ch.isSmall = want < leastToShare
	}
	ch.filled = copy(buf, carry)
	// Not io.ReadFull: it would hide whether src itself reported a cut.
	for start := time.Now(); ch.filled < want && ch.end == nil; {
		var n int
		n, ch.end = src.Read(buf[ch.filled:want])
		ch.filled += n
		if ch.filled > 2*overhang && time.Since(start) > maxChunkTime {
			ch.isSmall = true // one thread keeps up with such a source
			break
		}
	}
	ch.size = ch.filled - overhang
	if ch.end != nil {
		ch.size = ch.filled
		clear(buf[ch.size : ch.size+overhang])
	}
	ch.data = buf[:ch.size+overhang]
}
