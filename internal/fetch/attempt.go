package fetch

import (
	"context"
	"time"
)

// start asks for the rest of a part, if the host allows another request.
func (w *window) start(p *part) bool {
	slot, ok := w.host.acquire(p == w.parts[0])
	if !ok {
		return false
	}
	ctx, cancel := context.WithCancel(w.ctx)
	a := &attempt{cancel: cancel, started: time.Now(), from: p.arrived}
	p.attempt = a
	b := &body{file: w.file, ctx: ctx, at: a.from, end: p.End, once: true, needRange: true}
	w.running.Go(func() {
		defer cancel()
		err := w.receive(p, a, b)
		b.hangUp()
		w.mu.Lock()
		defer w.mu.Unlock()
		if err != nil && ctx.Err() == nil {
			w.fail(p, slot, err, b.at > a.from)
		} else {
			w.host.release()
		}
		if p.attempt == a {
			p.attempt = nil
		}
		if err == nil {
			w.setPace(a, p)
		}
		w.schedule()
	})
	return true
}

// receive delivers a reply to its part.
func (w *window) receive(p *part, a *attempt, b *body) error {
	buffer := w.file.client.blocks.Get().(*[blockSize]byte)
	defer w.file.client.blocks.Put(buffer)
	for b.at < b.end {
		n, err := b.Read(buffer[:])
		if err != nil {
			return err
		}
		w.mu.Lock()
		if p.attempt == a {
			w.deliver(p, buffer[:n])
			w.schedule()
		}
		for a.isPaused = true; !w.hasRoomFor(p) && w.err == nil && p.attempt == a; {
			pausedAt := time.Now()
			w.changed.Wait()
			a.started = a.started.Add(time.Since(pausedAt)) // that time is not the server's fault
		}
		a.isPaused = false
		w.mu.Unlock()
		if b.ctx.Err() != nil {
			return context.Cause(b.ctx)
		}
	}
	return nil
}

// setPace tells the parts that are under way how long a finished one took.
func (w *window) setPace(a *attempt, finished *part) {
	took, size := time.Since(a.started), float64(finished.End-a.from)
	for _, p := range w.parts {
		if p.attempt != nil {
			p.peerTime = max(p.peerTime, time.Duration(float64(took)*max(1, float64(p.End-p.attempt.from)/size)))
		}
	}
}

// fail deals with a request that ended early. A refusal that may be due to the other
// requests only makes them fewer. Any other failure counts against the part's budget.
func (w *window) fail(p *part, s slot, cause error, gotBytes bool) {
	if gotBytes {
		w.host.release()
	} else if wasAlone := w.host.releaseRefused(s, retryAfter(cause)); !wasAlone && !isAboutTheFile(cause) {
		return
	}
	pause, err := p.budget.spend(w.file, cause, p.arrived, true)
	if err != nil {
		if w.err == nil {
			w.err = err
		}
		return
	}
	w.host.pause(pause)
	p.budget.noteRetry(w.file, cause, p.arrived, pause)
}
