package archive

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const progressInterval = 100 * time.Millisecond

// Progress counts the bytes of the source that have arrived for one reading.
type Progress struct {
	Done      int64
	Total     int64 // -1 while it is not known, and never 0
	IsWaiting bool  // nothing has arrived from the network for some seconds
}

// A watch reports the progress of one call of All or Reread. The reports come
// from a goroutine, so that a slow terminal does not hold up the data. If there
// is nothing to fetch, there are no reports.
type watch struct {
	reader *Reader
	before int64        // bytes that had arrived before the watch began
	total  func() int64 // nil until a pass has something to fetch

	last    Progress
	done    chan struct{}
	running sync.WaitGroup
}

// countArrivalsOf makes the progress include what arrives from a source's server.
func (r *Reader) countArrivalsOf(source Source) {
	if client := source.client(); client != nil && !slices.Contains(r.clients, client) {
		r.clients = append(r.clients, client)
	}
}

func (r *Reader) totalRead() int64 {
	if r.tar != nil {
		return r.bytesRead.Load() + r.tar.inner.bytesRead.Load()
	}
	return r.bytesRead.Load()
}

// arrived returns how many bytes have been received, and whether a download has stalled.
func (r *Reader) arrived() (total int64, isWaiting bool) {
	if len(r.clients) == 0 {
		return r.totalRead(), false
	}
	for _, client := range r.clients {
		bytes, isStalled := client.Arrived()
		total, isWaiting = total+bytes, isWaiting || isStalled
	}
	return total, isWaiting
}

func (r *Reader) newWatch() *watch {
	w := &watch{reader: r, done: make(chan struct{})}
	w.before, _ = r.arrived()
	return w
}

// expect starts the reports. Later calls on the same watch do nothing.
func (w *watch) expect(total func() int64) {
	if w.reader.opts.OnProgress == nil || w.total != nil {
		return
	}
	w.total = total
	w.report(false)
	w.running.Go(func() {
		for ticks := time.Tick(progressInterval); ; w.report(false) {
			select {
			case <-ticks:
			case <-w.done:
				return
			}
		}
	})
}

func (w *watch) report(isComplete bool) {
	arrived, isWaiting := w.reader.arrived()
	p := Progress{Done: max(arrived-w.before, w.last.Done), Total: w.total(), IsWaiting: isWaiting}
	switch {
	case p.Total == 0:
		return
	case p.Total > 0 && (isComplete || p.Done > p.Total):
		p.Done = p.Total
	}
	w.last = p
	w.reader.opts.OnProgress(p)
}

// stop gives the last report.
func (w *watch) stop(isComplete bool) {
	close(w.done)
	w.running.Wait()
	if w.total != nil {
		w.report(isComplete)
	}
}

type counter struct{ n *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.n.Add(int64(len(p)))
	return len(p), nil
}
