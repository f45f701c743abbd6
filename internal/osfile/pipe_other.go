//go:build !linux

package osfile

import (
	"context"
	"io"
	"os"
)

// EnlargePipe does nothing: only on Linux can a pipe be resized.
func EnlargePipe(*os.File) {}

// EnlargeOutputPipe does nothing: only on Linux can a pipe be resized.
func EnlargeOutputPipe(*os.File) {}

// WholeWrites returns f: only Linux tells a writer how much room a pipe has.
func WholeWrites(_ context.Context, f *os.File) io.Writer { return f }
