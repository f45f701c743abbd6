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
	FromMachine TargetOrigin = "machine" // this machine's GPUs
	FromInput   TargetOrigin = "input"   // all of the input's targets, in a dry run on a machine without a GPU
	FromReceipt TargetOrigin = "receipt" // the receipt of the install that is being upgraded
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
	Rule string // why it was kept or dropped, in words
}

// Progress counts the bytes of the input that have arrived.
type Progress struct {
	Done      int64
	Total     int64 // -1 while it is not known, and never 0
	IsWaiting bool  // nothing has arrived from the network for some seconds
}

// maxWarnings limits the warnings of a run, so that a strange archive cannot
// flood the log or fill memory.
const maxWarnings = 100

// events calls the callbacks in Options, never two at once.
type events struct {
	opts       *Options
	mu         sync.Mutex
	warnings   []string
	suppressed int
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
		e.suppressed++
		return
	}
	e.warnings = append(e.warnings, text)
	e.say(Message{Kind: MessageWarning, Text: text})
}

// forgetWarnings clears the warnings before a second attempt, which will raise
// them again.
func (e *events) forgetWarnings() { e.warnings, e.suppressed = nil, 0 }

// allWarnings returns the warnings. If some were suppressed by maxWarnings, it
// adds and sends a last warning with their count.
func (e *events) allWarnings() []string {
	if e.suppressed > 0 {
		e.warnings = append(e.warnings, fmt.Sprintf("%d more warnings are not shown", e.suppressed))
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
