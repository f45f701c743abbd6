package piece

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"sync/atomic"
)

// Threads returns the number of threads to use for a user's setting. Zero means
// the CPUs that the process may use.
func Threads(asked int) int {
	const most = 256
	if asked < 1 {
		asked = runtime.GOMAXPROCS(0)
	}
	return min(asked, most)
}

// An OrderedWriter makes the parts of a stream in parallel, and writes them in
// order. It holds no goroutine once Wait has returned.
type OrderedWriter struct {
	ctx     context.Context
	out     io.Writer
	buffers chan *bytes.Buffer // one buffer for each job that may be in progress
	threads chan struct{}
	last    chan struct{} // closed when the newest job has been written
	failure atomic.Pointer[error]
}

// NewOrderedWriter returns an OrderedWriter that runs up to the given number of jobs at once.
// Cancelling ctx counts as a failure.
func NewOrderedWriter(ctx context.Context, out io.Writer, threads int) *OrderedWriter {
	// Two spare buffers keep the threads busy while a part waits for its turn.
	w := &OrderedWriter{
		ctx: ctx, out: out, buffers: make(chan *bytes.Buffer, threads+2),
		threads: make(chan struct{}, threads), last: make(chan struct{}),
	}
	for range cap(w.buffers) {
		w.buffers <- new(bytes.Buffer)
	}
	close(w.last)
	return w
}

// Go starts a job as soon as there is room. It returns the first failure so far.
func (w *OrderedWriter) Go(job func(part *bytes.Buffer) error) error {
	part := <-w.buffers
	before, done := w.last, make(chan struct{})
	w.last = done
	go func() {
		defer close(done)
		w.threads <- struct{}{}
		err := job(part)
		<-w.threads
		<-before
		if err == nil && w.Err() == nil {
			_, err = w.out.Write(part.Bytes())
		}
		w.Fail(err)
		part.Reset()
		w.buffers <- part
	}()
	return w.Err()
}

// Wait returns when all jobs have been written, or have failed.
func (w *OrderedWriter) Wait() error {
	<-w.last
	return w.Err()
}

// Stop drops what has not been written, and waits for the jobs.
func (w *OrderedWriter) Stop() {
	w.Fail(io.ErrClosedPipe)
	<-w.last
}

// Fail makes the OrderedWriter write nothing more, unless err is nil.
func (w *OrderedWriter) Fail(err error) {
	if err != nil {
		w.failure.CompareAndSwap(nil, &err)
	}
}

// Err returns the first failure. A long job can poll it to stop early.
func (w *OrderedWriter) Err() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return context.Cause(w.ctx)
}
