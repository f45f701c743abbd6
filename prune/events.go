package prune

import (
	"fmt"
	"strings"
	"sync"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/rules"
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

// Progress counts the bytes of the input that have arrived: Done of Total, which is -1 while it is not known.
type Progress = archive.Progress

// maxWarnings limits the warnings of a run, so that a strange archive cannot
// flood the log or fill memory.
const maxWarnings = 100

// events calls the callbacks in Options, never two at once.
type events struct {
	opts       *Options
	filter     *rules.Filter // of the job, once that has been checked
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

const costOfDroppingPacks = "with --kpack drop, most of ROCm's libraries cannot run, nor can matrix products " +
	"of one row or column, so llama.cpp may start and then abort, as on embeddings"

// sayTargets sends a run's first message: the selected targets, and what else decides which files are kept.
// isForUse is false if nobody is going to run the result.
func (e *events) sayTargets(from TargetOrigin, isForUse bool) {
	policy := e.filter.Policy()
	var details []string
	if components := e.filter.Components(); len(components) > 0 {
		details = append(details, "components, with those that they need: "+strings.Join(components, ", "))
	}
	hasTargets := policy.Selection.All || len(policy.Selection.Targets) > 0
	if policy.Kpack == KpackDrop && hasTargets && isForUse {
		details = append(details, costOfDroppingPacks)
	}
	e.say(Message{
		Kind: MessageTargets, Text: policy.Selection.String(), From: from, Detail: strings.Join(details, "; "),
	})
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

func (e *events) decided(d plan.Decision) {
	if e.opts.OnEntry != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.opts.OnEntry(Entry{Path: d.Path, Size: d.Size, Kept: d.Keep, Rule: d.Words(e.filter.Policy())})
	}
}

func (e *events) progress(p archive.Progress) {
	if e.opts.OnProgress != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.opts.OnProgress(p)
	}
}
