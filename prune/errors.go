package prune

import (
	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// The kinds of error, for errors.Is. Any other error is a run that failed: the
// network, a damaged input, the disk, a limit, or the context's cause.
var (
	// ErrUsage marks invalid options, found before any data is read.
	ErrUsage = fault.ErrUsage

	// ErrUnfit marks a result that would be unusable: a target is missing, a
	// needed file or link was dropped, or the result is too large or too old.
	ErrUnfit = fault.ErrUnfit
)

// Causes that a caller may want to tell apart, also for errors.Is.
var (
	ErrNoGPU        = gpu.ErrNone             // no targets were given, and this machine has no AMD GPU; also ErrUsage
	ErrNotEmpty     = stage.ErrNotEmpty       // Directory holds something other than an install; also ErrUsage
	ErrNotInstalled = stage.ErrNoReceipt      // a directory has no install and no stopped download; also ErrUsage
	ErrNotPublished = listing.ErrNotPublished // there is no such release, or no such tarball of it
	ErrNoRoom       = archive.ErrNoRoom       // the disk is full, or would be
	ErrGaveUp       = archive.ErrGaveUp       // the network has failed for too long
)

// Causes with details, for errors.As.
type (
	// A StatusError is an HTTP reply with an unexpected status, which is in its
	// field Code.
	StatusError = archive.StatusError

	// A SizeError reports that the result would exceed MaxSize. It is also
	// ErrUnfit.
	SizeError = archive.SizeError
)

// Hint returns the remedy for an error from this package or one below it, or "" if none is known.
func Hint(err error) string { return fault.Hint(err) }
