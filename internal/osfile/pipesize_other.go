//go:build !linux

package osfile

import "os"

// EnlargePipe does nothing: only on Linux can a pipe be resized.
func EnlargePipe(*os.File) {}

// EnlargeOutputPipe does nothing: only on Linux can a pipe be resized.
func EnlargeOutputPipe(*os.File) {}
