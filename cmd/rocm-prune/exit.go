package main

import (
	"errors"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// The exit codes. A signal gives 128 and its number.
const (
	exitFailed = 1
	exitUsage  = 2
	exitUnfit  = 3
)

func exitCode(err error) int {
	interrupt, interrupted := errors.AsType[interruption](err)
	switch {
	case interrupted:
		return 128 + int(interrupt.signal)
	case errors.Is(err, fault.ErrUsage):
		return exitUsage
	case errors.Is(err, fault.ErrUnfit):
		return exitUnfit
	}
	return exitFailed
}
