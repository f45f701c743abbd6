package fetch

import (
	"context"
	"io"
	"sync/atomic"
)

// A tail is the last bytes of a file, fetched by a second connection during its
// trial.
//
// Any other range would be fetched twice if the trial fails, since the first connection cannot skip
// it. The tail is simply kept, and the first connection ends where the tail begins.
type tail struct {
	Range
	trial  *trial
	cancel context.CancelFunc
	useful *atomic.Int64

	done chan struct{}
	data []byte // data and err are valid once done is closed
	err  error
}

func (s *stream) fetchTail(r Range, trial *trial) *tail {
	ctx, cancel := context.WithCancel(s.route)
	t := &tail{Range: r, trial: trial, cancel: cancel, useful: &s.file.client.useful, done: make(chan struct{})}
	b := &body{file: s.file, ctx: ctx, at: r.Start, end: r.End, once: true, needRange: true}
	go func() {
		defer close(t.done)
		defer func() { s.governor.endTrial(trial, t.err != nil && ctx.Err() == nil) }()
		defer b.hangUp()
		if _, t.err = b.step(nil); t.err != nil { // the first step only connects
			return
		}
		s.governor.noteTrialReply(trial)
		data := make([]byte, r.End-r.Start)
		if _, t.err = io.ReadFull(b, data); t.err == nil {
			t.data = data
			t.useful.Add(int64(len(data)))
		}
	}()
	return t
}

func (t *tail) isDone() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

func (t *tail) hasFailed() bool { return t != nil && t.isDone() && t.err != nil }

// limit shortens the buffer of a read at an offset, so that the read ends where the tail begins.
func (t *tail) limit(p []byte, at int64) []byte {
	if at >= t.Start {
		return p
	}
	return p[:min(int64(len(p)), t.Start-at)]
}

// readAt copies the tail's bytes from offset at. It returns 0 if at is before
// the tail. If the tail has not arrived by the time it is needed, readAt
// discards it and returns 0.
func (t *tail) readAt(p []byte, at int64) int {
	if at < t.Start {
		return 0
	}
	if !t.isDone() || t.err != nil {
		t.discard()
		return 0
	}
	return copy(p, t.data[min(at-t.Start, int64(len(t.data))):])
}

// discard cancels the tail's request and drops its data. t may be nil.
func (t *tail) discard() {
	if t.close(); t != nil {
		t.useful.Add(-int64(len(t.data)))
		t.data = nil
	}
}

func (t *tail) close() {
	if t != nil {
		t.cancel()
		<-t.done
	}
}
