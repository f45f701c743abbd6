package prune

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A Message is something that a user should read.
type Message struct {
	Kind MessageKind
	Text string
}

// MessageKind tells messages apart. More kinds may be added.
type MessageKind string

// The kinds of message.
const (
	MessageNote    MessageKind = "note"
	MessageWarning MessageKind = "warning" // also in the Report
	MessageTargets MessageKind = "targets" // the targets as they were understood, before any download
)

// An Entry is the verdict on one entry of the input.
type Entry struct {
	Path string // relative to ROCm's root
	Size int64
	Kept bool
	Rule string // why, in words
}

// Progress counts bytes of the input.
type Progress struct {
	Done  int64
	Total int64 // -1 while it is not known
}

const (
	progressInterval = 100 * time.Millisecond

	// maxWarnings keeps an odd archive from filling a log, and the memory.
	maxWarnings = 100
)

// events passes what happens to the caller's functions, one at a time.
type events struct {
	opts     *Options
	mu       sync.Mutex
	warnings []string
	unsaid   int
	read     atomic.Int64
}

func (e *events) say(kind MessageKind, text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.opts.OnMessage != nil {
		e.opts.OnMessage(Message{kind, text})
	}
}

func (e *events) note(text string) { e.say(MessageNote, text) }

func (e *events) warn(text string) {
	if len(e.warnings) == maxWarnings {
		e.unsaid++
		return
	}
	e.warnings = append(e.warnings, text)
	e.say(MessageWarning, text)
}

// allWarnings returns the warnings, and says how many were held back.
func (e *events) allWarnings() []string {
	if e.unsaid > 0 {
		e.warnings = append(e.warnings, fmt.Sprintf("%d more warnings are not shown", e.unsaid))
		e.say(MessageWarning, e.warnings[maxWarnings])
	}
	return append([]string{}, e.warnings...)
}

func (e *events) entry(entry Entry) {
	if e.opts.OnEntry != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.opts.OnEntry(entry)
	}
}

// watch counts what is read from r, and reports that until stop is called. The
// reports come from a goroutine, so that a slow terminal does not hold up the data.
func (e *events) watch(r io.Reader, total func() int64) (counted io.Reader, stop func()) {
	before := e.read.Load()
	report := func() {
		if e.opts.OnProgress != nil {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.opts.OnProgress(Progress{e.read.Load() - before, total()})
		}
	}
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
	return io.TeeReader(r, counter{&e.read}), func() { close(done); running.Wait() }
}

type counter struct{ n *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.n.Add(int64(len(p)))
	return len(p), nil
}
