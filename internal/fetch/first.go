package fetch

import (
	"io"
	"time"
)

const (
	// The first connection is compared with the others over this long.
	raceTime = 300 * time.Millisecond

	// One read this often keeps a server from taking a connection for dead.
	keepAliveInterval = time.Second
)

// A firstConnection is the one that a download began on, after others have joined it.
//
// It is the way back. A signed URL may expire, or a server may turn against ranges,
// while this reply still runs. So it stays open, and is read just enough to keep it
// alive. Whenever the others are slower than it was alone, it is read at full speed,
// and its bytes count again as soon as it has caught up.
type firstConnection struct {
	body *body
	rate float64 // bytes a second while it was alone

	isBroken  bool
	isChasing bool
	raceStart time.Time
	raceFrom  int64 // window.useful then
}

// useFirst leaves the first part to the first connection.
func (w *window) useFirst() {
	lead := w.queue[0]
	own := &attempt{cancel: func() {}, started: time.Now(), from: lead.Start}
	lead.attempt, w.first.raceStart = own, time.Now()
	w.running.Go(func() {
		err := w.readFirst()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.first.isBroken = err != nil
		if lead.attempt == own {
			lead.attempt = nil
		}
		w.schedule()
	})
}

func (w *window) readFirst() error {
	b, buffer := w.first.body, make([]byte, blockSize)
	for isUseful := true; w.awaitTurn(b.at, isUseful); {
		n, err := b.Read(buffer)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		w.mu.Lock()
		isUseful = false
		for _, p := range w.queue {
			isUseful = w.deliver(p, b.at-int64(n), buffer[:n]) > 0 || isUseful
		}
		w.mu.Unlock()
	}
	return nil
}

// awaitTurn waits until the first connection should be read at an offset, and reports
// whether the window is still open.
func (w *window) awaitTurn(at int64, wasUseful bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for lastRead := time.Now(); w.err == nil && len(w.queue) > 0; w.changed.Wait() {
		isBehind := at+blockSize <= w.queue[0].arrived
		hasRoom := w.hasRoom() && at+blockSize <= w.queue[len(w.queue)-1].End || at <= w.queue[0].arrived && len(w.queue[0].blocks) <= 1
		switch {
		case isBehind && time.Since(lastRead) > keepAliveInterval:
			return true
		case (wasUseful || w.first.isChasing) && (isBehind || hasRoom || len(w.todo) == 0 && w.hasRoom()):
			return true
		}
	}
	return false
}

// judgeFirst decides whether the first connection should catch up.
func (w *window) judgeFirst() {
	f := w.first
	if f == nil || time.Since(f.raceStart) < raceTime {
		return
	}
	rate := float64(w.useful-f.raceFrom) / time.Since(f.raceStart).Seconds()
	f.isChasing = w.isStarved && rate < 0.75*f.rate
	f.raceStart, f.raceFrom = time.Now(), w.useful
}
