//go:build !manual

// Rocm-prune reads AMD's multi-arch ROCm tarball as a stream, and keeps only what
// the chosen GPUs need. Run it with --help, or see docs/commands.md.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func main() {
	cobra.EnableCommandSorting = false // the help lists them in the order of use
	// The heap is mostly pooled buffers without pointers. Frequent collections
	// are therefore cheap, while letting the heap double would waste much memory.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
		// A small heap would then be collected all the time. This block is never touched, so it
		// takes no memory, but it counts as heap and so leaves 16 MiB between collections.
		defer runtime.KeepAlive(make([]byte, 64<<20))
	}
	c := newConsole()
	ctx, signals := watchSignals(context.Background(), c)
	command, err := newRootCommand(c, signals).ExecuteContextC(ctx)
	if err == nil {
		return
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if !c.began { // cobra refused the call
		err = refuseCall(command, err)
	}
	c.fail(err)
	os.Exit(exitCode(err))
}
