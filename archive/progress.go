package archive

import (
	"sync"
	"sync/atomic"
	"time"
)

const progressInterval = 100 * time.Millisecond

// Progress counts the bytes of the source that one reading has dealt with.
type Progress struct {
	Done  int64
	Total int64 // -1 while it is not known
}

// watch reports a reading's progress until stop is called. The reports come from a
// goroutine, so that a slow terminal does not hold up the data.
func (r *Reader) watch(total func() int64) (stop func()) {
	if r.opts.OnProgress == nil {
		return func() {}
	}
	before := r.bytesRead.Load()
	report := func() { r.opts.OnProgress(Progress{r.bytesRead.Load() - before, total()}) }
	report()
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(progressInterval); ; report() {
			select {
			case <-ticks:
			case <-done:
				report()
				return
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

type counter struct{ n *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.n.Add(int64(len(p)))
	return len(p), nil
}
