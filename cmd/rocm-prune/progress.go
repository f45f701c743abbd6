package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"github.com/rocm-prune/rocm-prune/internal/fault"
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
)

// progress shows how much of the input has been read.
type progress struct {
	mode         progressMode
	last         prune.Progress
	start, shown time.Time
	bar          *progressbar.ProgressBar
	drawn        bool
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
	if p.start.IsZero() || now.Done < p.last.Done { // a new reading
		p.start, p.shown = time.Now(), time.Now()
	}
	if now.Total != p.last.Total || now.Done < p.last.Done {
		p.clear()
		p.bar = nil
	}
	p.last = now
	switch since := time.Since(p.shown); {
	case p.mode == progressBar:
		p.draw()
	case p.mode == progressPlain && since >= plainInterval:
		fmt.Fprintln(os.Stderr, "rocm-prune: read", p.words())
	case p.mode == progressJSON && since >= jsonInterval:
		p.printJSON()
	}
}

// endProgress takes the bar away, or tells a program the final count.
func (c *console) endProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.progress.clear(); c.progress.mode == progressJSON && !c.progress.start.IsZero() {
		c.progress.printJSON()
	}
}

// The bar's errors are those of stderr, which leave nobody to tell.
func (p *progress) draw() {
	if p.bar == nil {
		total := p.last.Total
		if total <= 0 {
			total = -1
		}
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(20), progressbar.OptionSetTheme(progressbar.ThemeASCII),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionSetSpinnerChangeInterval(0)) // any other value starts a goroutine
	}
	p.bar.Describe(p.words())
	done := p.last.Done
	if p.last.Total > 0 {
		done = min(done, p.last.Total-1) // a full bar would stay on the screen
	}
	_ = p.bar.Set64(done)
	p.drawn = true
}

func (p *progress) clear() {
	if p.drawn {
		_ = p.bar.Clear()
		p.drawn = false
	}
}

// pace returns the bytes a second so far, and the time left, or -1.
func (p *progress) pace() (rate float64, left time.Duration) {
	p.shown, rate = time.Now(), float64(p.last.Done)/max(time.Since(p.start), time.Millisecond).Seconds()
	if p.last.Total < p.last.Done || rate < 1 {
		return rate, -time.Second
	}
	return rate, time.Duration(float64(p.last.Total-p.last.Done)/rate) * time.Second
}

func (p *progress) words() string {
	rate, left := p.pace()
	words := size(p.last.Done)
	if p.last.Total > 0 {
		words += " of " + size(p.last.Total)
	}
	words += ", " + size(int64(rate)) + "/s"
	if left >= 0 {
		words += ", ETA " + left.String()
	}
	return words
}

func (p *progress) printJSON() {
	rate, left := p.pace()
	fmt.Fprintf(os.Stderr, `{"event":"progress","done":%d,"total":%d,"bytes_per_second":%.0f,"seconds_left":%.0f}`+"\n",
		p.last.Done, p.last.Total, rate, left.Seconds())
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
