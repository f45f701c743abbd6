package inflate

import (
	"context"
	"hash/crc32"
	"sync/atomic"
)

// noGuess is the guess of a job that found no block, or never looked.
const noGuess = -1

// A job decodes from a block in its own chunk until another job can take over.
//
// A job is confirmed once the previous job has handed it a window. The
// confirmed jobs form one chain through the file, and only they send segments.
//
//	waiting ──▶ guessing ──▶ decoding ──────▶ confirmed ──▶ handed over,
//	   │           │         with markers     and sending   or at the file's end
//	   │           │            │
//	   ▼           ▼            ▼
//	an earlier   it found     the job before passed the guess
//	job got      no block     without ending a block there
//	here first     │            │
//	   └───────────┴────────────┴──▶ finished; an earlier job decodes this chunk
//
// The first job knows its window, and so starts out confirmed.
type job struct {
	reader *Reader
	ctx    context.Context
	cancel context.CancelFunc

	claimed atomic.Bool   // set by the job itself, or by an earlier job that reached this chunk first
	started chan struct{} // closed when the job no longer waits for a thread
	guessed chan struct{} // closed once guess is set
	guess   int64
	window  chan *markerTable // receives the window from the previous job, which confirms this job

	segments  chan *segment
	successor *job          // set before segments is closed
	done      chan struct{} // closed when the job no longer reads chunks

	// These belong to the job's goroutine.
	decoder   *decoder
	table     *markerTable // nil until the job is confirmed
	hasThread bool
	held      []*segment // decoded, but not yet sent
}

// newJob starts the job of ch. Only the first job is given a decoder.
func (r *Reader) newJob(ch *chunk, before *job, first *decoder) *job {
	j := &job{
		reader: r, guess: noGuess, decoder: first,
		started: make(chan struct{}), guessed: make(chan struct{}), done: make(chan struct{}),
		window: make(chan *markerTable, 1), segments: make(chan *segment, r.backlog),
	}
	j.ctx, j.cancel = context.WithCancel(r.ctx)
	r.running.Go(func() {
		defer j.finish()
		if first != nil {
			j.table = r.tables.Get().(*markerTable)
			j.takeThread()
			close(j.started)
			j.run(ch)
		} else if j.awaitTurn(before) && j.makeGuess(ch) {
			j.run(ch)
		}
	})
	return j
}

// awaitTurn waits for a thread, which jobs get in the order of their chunks. It
// reports whether the chunk still needs a job by then.
//
// It also waits while the Reader has plenty. Its caller is then the slower side, as when it writes
// small files. Guessing and markers would only take time from it, and the job before gets here anyway.
func (j *job) awaitTurn(before *job) bool {
	defer close(j.started)
	if j.reader.threads == 1 {
		return false
	}
	<-before.started
	for j.reader.hasPlenty() {
		select {
		case <-j.reader.runningLow:
		case <-j.ctx.Done():
			return false
		}
	}
	j.takeThread()
	return j.hasThread && j.claimed.CompareAndSwap(false, true)
}

func (j *job) takeThread() {
	select {
	case j.reader.busy <- struct{}{}:
		j.hasThread = true
	case <-j.ctx.Done():
	}
}

// freeThread gives up the job's thread token, so that a later job can start.
// The job never takes a token again: by the time it continues, other jobs
// depend on it, and it must not queue behind them.
func (j *job) freeThread() {
	if j.hasThread {
		<-j.reader.busy
		j.hasThread = false
	}
}

func (j *job) makeGuess(ch *chunk) bool {
	defer close(j.guessed)
	if ch.isSmall {
		return false
	}
	j.decoder = j.reader.decoders.Get().(*decoder)
	j.decoder.fixed = false
	bit := guessBlock(ch.data, ch.size, &j.decoder.codes)
	if bit < 0 {
		return false
	}
	j.guess = 8*ch.offset + int64(bit)
	j.decoder.start(j.guess, markers[:], 1)
	return true
}

// run decodes from ch on, until the file ends or another job takes over.
func (j *job) run(ch *chunk) {
	d, pause := j.decoder, int64(noGuess)
	for j.ctx.Err() == nil {
		if d.canYield(pause) {
			if j.awaitWindow() {
				j.handOver(ch.job)
			}
			return
		}
		if ch.end == nil && d.bit>>3 >= ch.offset+int64(ch.size) {
			ch, pause = j.enterNext(ch)
			if ch == nil {
				return
			}
			continue
		}

		s := d.decode(ch, j.reader.output.Get(), pause)
		if s.wide == 0 { // compute the CRC while the bytes are still in the CPU cache
			s.CRC = crc32.ChecksumIEEE(s.Data)
		}
		j.held = append(j.held, s)
		if d.window.wide == 1 && !d.window.hasMarkers() {
			d.window.resolve(j.reader.plain)
		}
		last := s.err != nil
		if j.table != nil || len(j.window) > 0 || len(j.held) >= j.reader.backlog || last {
			if !j.awaitWindow() || !j.send() || last {
				return
			}
		}
	}
}

// enterNext returns the chunk after ch, and the guess of that chunk's job. If
// that job has not started, all threads are busy. This job then claims the
// chunk, since continuing is cheaper than guessing.
func (j *job) enterNext(ch *chunk) (next *chunk, guess int64) {
	select {
	case <-ch.linked:
	case m := <-j.window:
		// The job was confirmed while waiting. Send its segments now, because the
		// next chunk may not be read until the Reader has consumed them.
		j.confirm(m)
		j.send()
		return j.enterNext(ch)
	case <-j.ctx.Done():
		return nil, noGuess
	}
	other := ch.next.job
	if other.claimed.CompareAndSwap(false, true) {
		close(other.guessed)
	}
	<-other.guessed
	return ch.next, other.guess
}

// awaitWindow waits until the job is confirmed, or reports that it never will be.
func (j *job) awaitWindow() bool {
	if j.table != nil {
		return true
	}
	if len(j.window) == 0 {
		j.freeThread()
	}
	select {
	case m := <-j.window:
		j.confirm(m)
		return true
	case <-j.ctx.Done():
		return false
	}
}

func (j *job) confirm(m *markerTable) {
	j.table = m
	j.decoder.window.resolve(m)
}

// handOver passes the window to next, which confirms it. This is the only step
// that must run in file order, so it is done before this job resolves the
// markers in its held segments.
func (j *job) handOver(next *job) {
	m := j.reader.tables.Get().(*markerTable)
	m.learn(j.decoder.window.data)
	next.window <- m
	j.successor = next
	j.send()
}

// send turns the held segments into bytes and passes them to the Reader.
func (j *job) send() bool {
	for _, s := range j.held {
		if s.wide == 1 {
			narrow(s.Data, s.Data, j.table)
			s.Data = s.Data[:len(s.Data)/2]
			s.CRC = crc32.ChecksumIEEE(s.Data)
		}
		j.reader.unread.Add(1)
		select {
		case j.segments <- s:
		case <-j.ctx.Done():
			j.held = nil
			return false
		}
	}
	j.held = j.held[:0]
	return true
}

func (j *job) finish() {
	for _, s := range j.held {
		s.Buffer.Release()
	}
	if j.decoder != nil {
		j.reader.decoders.Put(j.decoder)
	}
	if j.table != nil {
		j.reader.tables.Put(j.table)
	}
	j.freeThread()
	j.cancel()
	close(j.segments)
	close(j.done)
}
