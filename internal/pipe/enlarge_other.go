//go:build !linux

package pipe

import "os"

// Enlarge does nothing: only on Linux can a pipe be resized.
func Enlarge(*os.File) {}

// EnlargeOutput does nothing either.
func EnlargeOutput(*os.File) {}
