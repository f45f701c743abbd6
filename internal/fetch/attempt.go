package fetch

import (
	"context"
	"time"
)

// start requests the rest of a part. It reports false if the host allows no
// further request now.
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
			w.recordPeerTime(a, p)
		}
		w.schedule()
	})
	return true
}

// receive reads a reply into its part, pausing while the window has no memory
// for it.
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
			a.started = a.started.Add(time.Since(pausedAt)) // a pause for memory must not make the part look slow
		}
		a.isPaused = false
		w.mu.Unlock()
		if b.ctx.Err() != nil {
			return context.Cause(b.ctx)
		}
	}
	return nil
}

// recordPeerTime records in each running part how long a finished part took,
// scaled up if the running part is larger. isStraggling compares against that
// time.
func (w *window) recordPeerTime(a *attempt, finished *part) {
	took, size := time.Since(a.started), float64(finished.End-a.from)
	for _, p := range w.parts {
		if p.attempt != nil {
			p.peerTime = max(p.peerTime, time.Duration(float64(took)*max(1, float64(p.End-p.attempt.from)/size)))
		}
	}
}

// fail handles a request that ended early. If it got no bytes while other
// requests were running, the server may be limiting connections, so only the
// host's limit is lowered. Any other failure counts against the part's retry
// budget.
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
