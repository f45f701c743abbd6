package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

type progressMode string

const (
	progressAuto  progressMode = "auto"
	progressBar   progressMode = "bar"
	progressPlain progressMode = "plain"
	progressJSON  progressMode = "json"
	progressNone  progressMode = "none"
)

const (
	plainInterval = 10 * time.Second
	jsonInterval  = 500 * time.Millisecond

	// The rate is averaged over the last rateWindow, so that it follows changes
	// in the network.
	rateWindow = 4 * time.Second
)

// progress shows how much of the input has arrived.
type progress struct {
	mode   progressMode
	last   prune.Progress
	recent []progressSample // the samples of the last rateWindow, oldest first
	shown  time.Time
	bar    *progressbar.ProgressBar // of the current pass over the input; nil until it is first drawn
	width  int                      // length of the progress line on the terminal; zero if there is none
}

type progressSample struct {
	at   time.Time
	done int64
}

func (c *console) setMode(name string, quiet bool) error {
	mode := progressMode(strings.ToLower(strings.TrimSpace(name)))
	switch {
	case quiet && mode != progressAuto && mode != progressNone:
		return fault.Usage("--quiet does not go with --progress %s", name).WithHint("leave one out")
	case quiet:
		mode = progressNone
	case mode == progressAuto && isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb":
		mode = progressBar
	case mode == progressAuto:
		mode = progressPlain
	case mode != progressBar && mode != progressPlain && mode != progressJSON && mode != progressNone:
		return fault.Usage("unknown progress mode %q", name).WithHint("--progress takes auto, bar, plain, json or none")
	}
	c.progress.mode, c.quiet = mode, quiet
	return nil
}

func (c *console) showProgress(now prune.Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := &c.progress
	p.add(now, time.Now())
	switch since := time.Since(p.shown); {
	case p.mode == progressBar:
		columns, _, _ := term.GetSize(int(os.Stderr.Fd())) // zero if the terminal does not report its size
		p.draw(cmp.Or(columns, 80))
	case p.mode == progressPlain && since >= plainInterval:
		p.shown = time.Now()
		fmt.Fprintln(os.Stderr, "rocm-prune: read", p.words(math.MaxInt))
	case p.mode == progressJSON && since >= jsonInterval:
		p.printJSON()
	}
}

func (p *progress) add(now prune.Progress, at time.Time) {
	if p.recent == nil || now.Done < p.last.Done { // a new pass over the input has begun
		p.recent, p.bar, p.shown = nil, nil, at
	}
	if p.last.IsWaiting && !now.IsWaiting { // drop the samples of the outage, which would understate the rate
		p.recent = p.recent[max(0, len(p.recent)-1):]
	}
	p.last, p.recent = now, append(p.recent, progressSample{at, now.Done})
	for at.Sub(p.recent[0].at) > rateWindow && len(p.recent) > 2 {
		p.recent = p.recent[1:]
	}
}

// endProgress clears the bar or, in JSON mode, prints the final count.
func (c *console) endProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.progress.clear(); c.progress.mode == progressJSON && c.progress.recent != nil {
		c.progress.printJSON()
	}
}

// draw keeps the line shorter than the terminal, since a line that wraps cannot be drawn over.
func (p *progress) draw(columns int) {
	const barWidth = 20
	const withBar = len("100% [] ") + barWidth
	line := p.words(columns - 1)
	if p.last.Total > 0 && withBar+longestWords < columns {
		line = p.renderBar(barWidth) + " " + p.words(columns-1-withBar)
	}
	fmt.Fprintf(os.Stderr, "\r%-*s", max(len(line), min(p.width, columns-1)), line)
	p.width = len(line)
}

func (p *progress) renderBar(width int) string {
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(p.last.Total,
			progressbar.OptionSetWriter(io.Discard), progressbar.OptionSetWidth(width),
			progressbar.OptionSetTheme(progressbar.ThemeASCII),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false))
	}
	p.bar.ChangeMax64(p.last.Total) // it shrinks while --seek skips
	_ = p.bar.Set64(p.last.Done)    // Done never exceeds Total
	_ = p.bar.RenderBlank()
	return strings.TrimRight(strings.TrimPrefix(p.bar.String(), "\r"), " ")
}

func (p *progress) clear() {
	if p.width > 0 {
		fmt.Fprintf(os.Stderr, "\r%*s\r", p.width, "")
		p.width = 0
	}
}

// pace returns the recent rate in bytes a second, and the time left. left is
// negative if it is unknown.
func (p *progress) pace() (rate float64, left time.Duration) {
	first, last := p.recent[0], p.recent[len(p.recent)-1]
	rate = float64(last.done-first.done) / max(last.at.Sub(first.at), time.Millisecond).Seconds()
	if p.last.Total < 0 || rate < 1 || p.last.IsWaiting {
		return rate, -time.Second
	}
	return rate, time.Duration(math.Round(float64(p.last.Total-p.last.Done)/rate)) * time.Second
}

// longestWords is the length of "999 MB of 999 GB, 999 kB/s, ETA 99h59m59s".
const longestWords = 41

// words describes the progress in a string no longer than most.
func (p *progress) words(most int) string {
	rate, left := p.pace()
	amount, outlook := text.Size(p.last.Done), ", "+text.Size(int64(rate))+"/s"
	if p.last.IsWaiting {
		outlook = ", waiting for the network"
	} else if left >= 0 {
		outlook += ", ETA " + left.String()
	}
	if total := " of " + text.Size(p.last.Total); p.last.Total > 0 && len(amount+total+outlook) <= most {
		amount += total
	}
	return (amount + outlook)[:min(most, len(amount+outlook))]
}

func (p *progress) printJSON() {
	rate, left := p.pace()
	p.shown = time.Now()
	fmt.Fprintf(os.Stderr, `{"event":"progress","done":%d,"total":%d,"bytes_per_second":%.0f,"seconds_left":%.0f,"waiting":%t}`+"\n",
		p.last.Done, p.last.Total, rate, left.Seconds(), p.last.IsWaiting)
}
