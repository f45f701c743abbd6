package zipfile

import (
	"context"
	"io"

	"golang.org/x/sync/semaphore"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

const (
	// batchSize limits both the data and the content of a batch.
	batchSize = 1 << 20

	// The tasks that run ahead of the caller may have this much content between them. A member
	// that is larger runs alone, and its decoder has a limit of its own.
	aheadPerThread = 8 << 20
	maxAhead       = 48 << 20
)

// An Item is a member for a Reader to decode. It must pass [Member.CheckReadable].
type Item struct {
	*Member
	Position int64 // where the member starts in the Reader's input
	Offset   int64 // the offset that its first piece gets
}

// padding returns the zeros that follow the content in a tar. They have no Buffer.
func (it Item) padding() piece.Piece {
	return piece.Piece{Data: make([]byte, tarstream.Padding(it.Size)), Offset: it.Offset + it.Size}
}

// A Reader is the [piece.Source] of some members' contents, each padded as in a tar. It yields the
// last byte of a content only once that has passed its CRC. A symlink whose Link is set yields
// nothing, and is only compared with that.
//
// One goroutine reads the input (feed.go), and turns it into tasks that decode ahead of the
// caller: batches of small members on one core each (batch.go), and large members on all cores
// (large.go).
type Reader struct {
	ctx    context.Context
	cancel context.CancelFunc

	inflater *inflate.Inflater
	buffers  *piece.Pool
	threads  chan struct{} // a token for each batch that is being decoded
	ahead    *semaphore.Weighted
	maxAhead int64

	tasks   chan queuedTask
	end     error // io.EOF, or why the input failed; set before tasks is closed
	current queuedTask
	err     error
}

// A task decodes one member or several.
type task interface {
	// next returns a piece that is valid until the next call, and at last io.EOF.
	next() (*piece.Piece, error)

	// close waits for the task to stop, and releases its buffers.
	close()
}

type queuedTask struct {
	task
	weight int64 // its share of Reader.ahead
}

// NewReader starts to decode the items, which must be in the order of their positions in the
// input. It reads the input to its end.
func NewReader(ctx context.Context, input io.Reader, items []Item, threads int) *Reader {
	r := &Reader{
		inflater: inflate.New(threads), threads: make(chan struct{}, threads),
		buffers:  piece.NewPool(batchSize + max(inflate.InputSlack, inflate.OutputSlack)),
		maxAhead: min(int64(threads)*aheadPerThread, maxAhead), tasks: make(chan queuedTask, maxAhead/batchSize),
	}
	r.ahead = semaphore.NewWeighted(r.maxAhead)
	r.ctx, r.cancel = context.WithCancel(ctx)
	go func() {
		defer close(r.tasks)
		r.end = newFeeder(r, input).feed(items)
	}()
	return r
}

// Next implements [piece.Source].
func (r *Reader) Next() (*piece.Piece, error) {
	for r.err == nil {
		if r.current.task == nil {
			var ok bool
			if r.current, ok = <-r.tasks; !ok {
				r.err = r.end
				break
			}
		}
		p, err := r.current.next()
		if err != io.EOF {
			r.err = err
			return p, err
		}
		r.current.close()
		r.ahead.Release(r.current.weight)
		r.current = queuedTask{}
	}
	return nil, r.err
}

// ReadContent returns the content of the next item, whose size is given.
func (r *Reader) ReadContent(size int64) ([]byte, error) {
	var content []byte
	for int64(len(content)) < size {
		p, err := r.Next()
		if err != nil {
			return nil, err
		}
		if p.Buffer != nil { // otherwise it pads the item before
			content = append(content, p.Data...)
		}
	}
	return content, nil
}

// Finish reads and verifies all that is left.
func (r *Reader) Finish() error { return piece.Drain(r) }

// Close implements [piece.Source].
func (r *Reader) Close() {
	r.cancel()
	if r.current.task != nil {
		r.current.close()
		r.current = queuedTask{}
	}
	for dropped := range r.tasks {
		dropped.close()
	}
}
