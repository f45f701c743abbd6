package main

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// After a signal, a run gets this long to end by itself. Removing a stage takes
// time. A stream output has nothing to remove, and may be blocked by its
// reader.
const (
	stageGrace  = 30 * time.Second
	streamGrace = 2 * time.Second
)

type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string { return "stopped by a signal: " + i.signal.String() }

// A signalWatch cancels a context when a signal arrives.
type signalWatch struct{ streams atomic.Bool }

func watchSignals(parent context.Context, c *console) (context.Context, *signalWatch) {
	// Unhandled, a closed stdout would kill the process before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores SIGHUP, which must stay ignored
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(parent)
	w := new(signalWatch)
	go func() {
		cause := interruption{(<-signals).(syscall.Signal)}
		cancel(cause)
		osfile.EnlargePipe(os.Stdout)
		grace := stageGrace
		if w.streams.Load() {
			grace = streamGrace
		}
		// timeout(1) sends its signal twice in a row. So only a signal that comes
		// at least a second later cuts the grace period short.
		time.Sleep(time.Second)
		for len(signals) > 0 {
			<-signals
		}
		select {
		case <-signals:
		case <-time.After(grace - time.Second):
		}
		time.AfterFunc(time.Second, func() { os.Exit(exitCode(cause)) }) // exit even if the write to stderr blocks
		c.fail(cause)
		os.Exit(exitCode(cause))
	}()
	return ctx, w
}
