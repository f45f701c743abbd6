package fetch

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/rocm-prune/rocm-prune/archive"
)

// The parts that are under way share windowSize. Each costs a round trip, so
// they are as large as that allows.
const (
	windowSize  = 48 << 20
	maxPartSize = 8 << 20

	// regrowAfter is how many clean parts earn back a connection.
	regrowAfter = 8
)

// A part is a range that is fetched ahead, in a single attempt.
type part struct {
	archive.Range
	data []byte // what has arrived
	err  error
	done chan struct{}
}

// refused reports whether the server would not even start on the part.
func (p *part) refused() bool { return p.err != nil && len(p.data) == 0 }

// A window fetches ranges over several connections and yields them in order.
//
// A part that fails is finished when its turn comes, with the whole budget of
// retries. If the server refused it, the window also narrows.
type window struct {
	file    *File
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	todo               []archive.Range
	partSize           int64
	width, most, clean int
	queue              []*part
	spare              [][]byte
	current            *part
	unread             []byte
}

func (f *File) newWindow(ctx context.Context, ranges []archive.Range) *window {
	connections := cmp.Or(f.client.Connections, DefaultConnections)
	w := &window{
		file: f, todo: ranges, width: connections, most: connections,
		partSize: int64(min(maxPartSize, windowSize/connections)),
	}
	w.ctx, w.cancel = context.WithCancel(ctx)
	w.launch()
	return w
}

func (w *window) launch() {
	for len(w.queue) < w.width && len(w.todo) > 0 {
		next := &w.todo[0]
		p := &part{Range: archive.Range{Start: next.Start, End: min(next.End, next.Start+w.partSize)}, done: make(chan struct{})}
		if next.Start = p.End; next.Start == next.End {
			w.todo = w.todo[1:]
		}
		if n := len(w.spare); n > 0 {
			p.data, w.spare = w.spare[n-1][:0], w.spare[:n-1]
		} else {
			p.data = make([]byte, 0, w.partSize)
		}
		w.queue = append(w.queue, p)
		w.running.Go(func() {
			defer close(p.done)
			p.err = p.fill(&body{file: w.file, ctx: w.ctx, at: p.Start, end: p.End, once: true, needRange: true})
		})
	}
}

func (p *part) fill(b *body) error {
	defer b.hangUp()
	n, err := io.ReadFull(b, p.data[len(p.data):p.End-p.Start])
	p.data = p.data[:len(p.data)+n]
	return err
}

// head waits for the next part.
func (w *window) head() *part {
	<-w.queue[0].done
	return w.queue[0]
}

func (w *window) Read(p []byte) (int, error) {
	if len(w.unread) == 0 {
		if err := w.advance(); err != nil {
			return 0, err
		}
	}
	n := copy(p, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}

func (w *window) advance() error {
	if w.current != nil {
		w.spare, w.current = append(w.spare, w.current.data), nil
	}
	if w.launch(); len(w.queue) == 0 {
		return io.EOF
	}
	p := w.head()
	if p.refused() {
		w.width, w.clean = max(1, w.width/2), 0
	} else if w.clean++; w.clean%regrowAfter == 0 {
		w.width = min(w.width+1, w.most)
	}
	if p.err != nil {
		at := p.Start + int64(len(p.data))
		rest := &body{file: w.file, ctx: w.ctx, at: at, end: p.End, needRange: true}
		rest.budget = retryBudget{client: w.file.client, furthest: p.Start}
		if err := rest.budget.wait(w.ctx, w.file.url, p.err, at); err != nil {
			return err
		}
		if p.err = p.fill(rest); p.err != nil {
			return p.err
		}
	}
	w.current, w.unread, w.queue = p, p.data, w.queue[1:]
	return nil
}

// Close stops the parts that are under way.
func (w *window) Close() error {
	w.cancel()
	w.running.Wait()
	return nil
}
