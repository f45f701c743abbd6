package fetch

import (
	"context"
	"io"
	"math"
	"time"
)

const (
	// lapTime is how long ranges are observed before they are judged, apart from
	// the wait for their replies.
	lapTime = 2 * time.Second

	// Ranges that deliver are compared with a plain download only if they will take
	// this much longer, and only this often, so that comparing costs about 1%.
	worthComparing  = 10 * time.Second
	compareInterval = 2 * time.Minute

	// Ranges give way if they would take this many times as long as a plain download.
	clearlySlower = 1.5

	// Giving way cannot be undone, so a plain download must stay ahead for a tenth
	// of the time that it would take, within these limits.
	shortestRace, longestRace = 2 * time.Second, 15 * time.Second
)

// A watched reader takes its bytes from ranges. Its methods are called from the
// watch's goroutine.
type watched interface {
	// remaining returns how many bytes the ranges have yet to deliver, and the
	// offset up to which a plain download would have to run instead. left is zero
	// while no range is in use.
	remaining() (left, end int64)

	askAgain() // repeats the requests that are silent
	giveWay()  // stops using ranges
}

// A watch finds out whether ranges are clearly slower than a plain download.
//
// A caching proxy such as squid may fetch all that lies before a range, and say
// nothing meanwhile. To the client that looks like an outage or a slow link, and
// only a plain request tells them apart. So when ranges are silent or will take
// long, the watch reads a plain download for a moment, and compares.
type watch struct {
	file   *File
	reader watched
	waits  meter // only measures how long the reader waits

	cancel context.CancelFunc
	done   chan struct{}
}

// startWatch starts a watch, which must be stopped.
func (f *File) startWatch(ctx context.Context, reader watched) *watch {
	w := &watch{file: f, reader: reader, done: make(chan struct{})}
	ctx, w.cancel = context.WithCancel(ctx)
	go w.run(ctx)
	return w
}

func (w *watch) stop() {
	w.cancel()
	<-w.done
}

// progress returns a reading whose bytes are the useful ones of all the client's readers.
func (w *watch) progress() reading {
	now := w.waits.read()
	now.at, now.bytes = now.clock, w.file.client.useful.Load()
	return now
}

func (w *watch) run(ctx context.Context) {
	defer close(w.done)
	client := w.file.client
	var compared time.Time
	pause := lapTime // between comparisons while ranges are silent
	for {
		start := w.progress()
		if sleep(ctx, lapTime+2*client.governor.leastRangeDelay()) != nil {
			return
		}
		now := w.progress()
		left, _ := w.reader.remaining()
		if left == 0 || !now.isStarvedSince(start) || client.hostOf(w.file.url).asksForQuiet() {
			continue
		}
		rate := max(0, now.rateSince(start))
		isDue := rate == 0 && time.Since(compared) > pause
		if rate > 0 && client.Connections == 0 { // a comparison takes one more connection
			isDue = float64(left)/rate > worthComparing.Seconds() && time.Since(compared) > compareInterval
		}
		if !isDue {
			continue
		}
		if w.isPlainFaster(ctx, rate) {
			w.reader.giveWay()
		}
		compared, pause = time.Now(), min(2*pause, compareInterval)
	}
}

// isPlainFaster reads a plain download, and discards it, until it is clear which
// way ends sooner. lapRate is the rate that the ranges had before.
func (w *watch) isPlainFaster(ctx context.Context, lapRate float64) bool {
	start := w.progress()
	plain, err := w.file.AnyVersion().connectPlain(ctx)
	defer plain.hangUp()
	if err != nil {
		return false // the trouble is not with ranges
	}
	delay := time.Since(start.clock)
	if lapRate == 0 && !w.staysSilent(ctx, start, delay) {
		return false
	}

	step := min(max(8*delay, 250*time.Millisecond), time.Second) // enough for TCP to gather speed
	began, buffer := time.Now(), make([]byte, blockSize)
	for verdictAt := step; ; {
		_, err := plain.step(buffer)
		left, end := w.reader.remaining()
		hasEnded, elapsed := err == io.EOF || plain.at >= end, time.Since(began)
		if left == 0 || err != nil && !hasEnded {
			return false
		}
		if elapsed < verdictAt && !hasEnded {
			continue
		}
		if size := plain.file.Size(); size != unknown {
			end = min(end, size)
		}
		plainSeconds := (delay + elapsed).Seconds()
		if !hasEnded {
			plainSeconds = delay.Seconds() + elapsed.Seconds()*float64(end)/float64(plain.at)
		}
		rangeSeconds := float64(left) / max(lapRate, w.progress().rateSince(start), 0) // infinite if they are silent
		if rangeSeconds <= clearlySlower*plainSeconds {
			return false
		}
		if hasEnded || elapsed >= longestRace || elapsed >= shortestRace && elapsed.Seconds() >= plainSeconds/10 {
			return true
		}
		verdictAt = elapsed + step
	}
}

// staysSilent repeats the silent requests, now that the server has answered a
// plain one, and reports whether that has not helped. The ranges may only have
// been waiting out an outage that is now over.
func (w *watch) staysSilent(ctx context.Context, since reading, delay time.Duration) bool {
	const leeway = 300 * time.Millisecond
	if w.progress().bytes > since.bytes {
		return false
	}
	w.file.client.hostOf(w.file.url).resume()
	w.reader.askAgain()
	asked := w.progress()
	return sleep(ctx, leeway+2*delay) == nil && w.progress().bytes <= asked.bytes
}

// connectPlain requests the whole file, and does not retry. The body must be hung up.
func (f *File) connectPlain(ctx context.Context) (*body, error) {
	b := &body{file: f, ctx: ctx, end: unknown, once: true, avoidsRanges: true}
	_, err := b.step(nil) // the first step only connects
	return b, err
}

// toTheEnd is the end of a range that runs to the end of the file.
const toTheEnd = math.MaxInt64
