package unpack

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

const (
	maxWriters = 8

	// Each batch retains one buffer, so these constants bound the memory.
	jobBacklog  = 4
	maxBatchLen = 32
)

// writers write files in parallel, straight from the decoder's buffers.
//
// Handing each small file to another goroutine would cost as much as writing
// it. So writes are sent in batches. A job is a series of batches that ends at
// the end of a file. One writer handles a whole job, which keeps a file's
// writes in order.
type writers struct {
	jobs    chan chan batch
	running sync.WaitGroup
	pending sync.WaitGroup // jobs not yet done
	failure atomic.Pointer[error]

	job   chan batch // the job being filled; nil if there is none
	batch batch
}

type batch struct {
	buffer *piece.Buffer
	writes []write
}

type write struct {
	file *file
	data []byte
	crc  uint32 // of data; zero if it is not known
}

func newWriters(threads int) *writers {
	w := &writers{jobs: make(chan chan batch, jobBacklog)}
	for range min(threads, maxWriters) {
		w.running.Go(func() {
			for job := range w.jobs {
				w.work(job)
			}
		})
	}
	return w
}

func (w *writers) work(job chan batch) {
	defer w.pending.Done()
	var last *file
	for b := range job {
		for _, write := range b.writes {
			if w.err() != nil {
				break
			}
			last = write.file
			if err := cannotWrite(last.item, last.write(write.data, write.crc)); err != nil {
				w.failure.CompareAndSwap(nil, &err)
			}
		}
		if b.buffer != nil {
			b.buffer.Release()
		}
	}
	if last != nil && last.out != nil { // the run has failed inside this file, so it only wastes space
		_ = last.close(nil)
		_ = os.Remove(last.path)
	}
}

// write queues the content of e.
func (w *writers) write(f *file, e *tarstream.Entry, body *tarstream.Body) error {
	if len(w.batch.writes) >= maxBatchLen {
		w.endJob()
	}
	if e.Size == 0 {
		w.batch.writes = append(w.batch.writes, write{file: f})
		return w.err()
	}
	if body.IsLargeFile() {
		return cannotWrite(f.item, f.copyFrom(body))
	}
	direct := false // this thread writes the file, and so must close it
	err := e.Content(body, func(span tarstream.Span) error {
		direct = span.Buffer == nil
		if direct {
			return cannotWrite(f.item, f.writeSparse(span.Data))
		}
		if span.Buffer != w.batch.buffer {
			w.sendBatch()
			span.Buffer.Retain()
			w.batch.buffer = span.Buffer
		}
		w.batch.writes = append(w.batch.writes, write{f, span.Data, span.CRC})
		return w.err()
	})
	if direct {
		return f.close(err)
	}
	if w.job != nil { // finish a large file on disk now, even if the next entry is slow to arrive
		w.endJob()
	}
	return err
}

func (w *writers) sendBatch() {
	if len(w.batch.writes) == 0 {
		return
	}
	if w.job == nil {
		w.job = make(chan batch, jobBacklog)
		w.pending.Add(1)
		w.jobs <- w.job
	}
	w.job <- w.batch
	w.batch = batch{}
}

func (w *writers) endJob() {
	if w.sendBatch(); w.job != nil {
		close(w.job)
		w.job = nil
	}
}

// wait returns when all that was queued is on disk.
func (w *writers) wait() error {
	w.endJob()
	w.pending.Wait()
	return w.err()
}

func (w *writers) stop() {
	w.endJob()
	close(w.jobs)
	w.running.Wait()
}

func (w *writers) err() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return nil
}
