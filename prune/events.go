package prune

import (
	"fmt"
	"sync"

	"github.com/rocm-prune/rocm-prune/archive"
)

// A Message is something that a user should read.
type Message struct {
	Kind MessageKind
	Text string
	From TargetOrigin // for MessageTargets

	// Detail, for MessageTargets, says what else decides which files are kept. It may be empty.
	Detail string
}

// A TargetOrigin says what chose the targets. More may be added.
type TargetOrigin string

// The origins.
const (
	FromOptions TargetOrigin = "options"
	FromMachine TargetOrigin = "machine" // its GPUs
	FromInput   TargetOrigin = "input"   // all that it has, in a dry run without a GPU
	FromReceipt TargetOrigin = "receipt" // of the install that is being upgraded
)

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

// Progress counts the bytes of the input that have arrived.
type Progress struct {
	Done      int64
	Total     int64 // -1 while it is not known, and never 0
	IsWaiting bool  // for the network, from which nothing has come for some seconds
}

// maxWarnings keeps an odd archive from filling a log, and the memory.
const maxWarnings = 100

// events passes what happens to the caller's functions, one at a time.
type events struct {
	opts     *Options
	mu       sync.Mutex
	warnings []string
	unsaid   int
}

func (e *events) say(message Message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.opts.OnMessage != nil {
		e.opts.OnMessage(message)
	}
}

func (e *events) note(text string) { e.say(Message{Kind: MessageNote, Text: text}) }

func (e *events) warn(text string) {
	if len(e.warnings) == maxWarnings {
		e.unsaid++
		return
	}
	e.warnings = append(e.warnings, text)
	e.say(Message{Kind: MessageWarning, Text: text})
}

// forgetWarnings is for a run that starts again, and will give them again.
func (e *events) forgetWarnings() { e.warnings, e.unsaid = nil, 0 }

// allWarnings returns the warnings, and says how many were held back.
func (e *events) allWarnings() []string {
	if e.unsaid > 0 {
		e.warnings = append(e.warnings, fmt.Sprintf("%d more warnings are not shown", e.unsaid))
		e.say(Message{Kind: MessageWarning, Text: e.warnings[maxWarnings]})
	}
	return append([]string{}, e.warnings...)
}

func (e *events) entry(entry Entry) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.opts.OnEntry(entry)
}

func (e *events) progress(p archive.Progress) {
	if e.opts.OnProgress != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.opts.OnProgress(Progress(p))
	}
}
