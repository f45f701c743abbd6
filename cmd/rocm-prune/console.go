package main

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// A console prints all of the command's messages to stderr. It escapes every
// message, since names in them come from archives and servers.
type console struct {
	mu       sync.Mutex
	began    bool // cobra has accepted the command line
	quiet    bool
	inAction bool // running in the GitHub Action, whose users write inputs rather than flags
	progress progress
}

func newConsole() *console { return &console{progress: progress{mode: progressNone}} }

// say prints a line, or with --progress json, an event.
func (c *console) say(event, prefix, message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress.clear()
	message = text.Printable(message)
	line := prefix + message
	if c.progress.mode == progressJSON {
		encoded, _ := json.Marshal(map[string]string{"event": event, "text": message}) // cannot fail
		line = string(encoded)
	}
	fmt.Fprintln(os.Stderr, line)
}

func (c *console) note(message string) {
	if !c.quiet {
		c.say("note", "rocm-prune: ", message)
	}
}

func (c *console) notef(format string, args ...any) { c.note(fmt.Sprintf(format, args...)) }

func (c *console) warn(message string) { c.say("warning", "rocm-prune: warning: ", message) }

func (c *console) fail(err error) {
	c.say("error", "rocm-prune: error: ", err.Error())
	if hint := fault.Hint(err); hint != "" {
		c.say("hint", "rocm-prune: hint: ", hint)
	}
	if c.inAction {
		c.say("hint", "rocm-prune: hint: ", actionHint())
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
