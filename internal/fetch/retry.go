package fetch

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

const (
	firstBackoff  = 250 * time.Millisecond
	maxBackoff    = 30 * time.Second
	maxRetryAfter = 10 * time.Minute

	// By default, a download that has begun outlasts an outage of this length. It looks
	// often enough to go on soon after the end of that.
	outageLimit   = 5 * time.Minute
	outageBackoff = 8 * time.Second
)

// A retryBudget counts failures in a row. Progress refills it.
type retryBudget struct {
	failures int
	since    time.Time // of the first of them
	furthest int64
}

// spend returns the pause before the next attempt at byte at, or why there is none.
func (b *retryBudget) spend(f *File, cause error, at int64) (time.Duration, error) {
	if isFinal, remedy := judgeFailure(cause, f.hasAnswered()); isFinal {
		return 0, fault.New(ErrDownload, "cannot download %s: %w", f.Name(), cause).WithHint("%s", remedy)
	}
	pause := min(f.client.backoff<<min(b.failures, 10), maxBackoff)
	if at > b.furthest {
		b.failures, b.furthest, pause = 0, at, 0 // the server has just been working
	}
	if b.failures == 0 {
		b.since = time.Now()
	}
	b.failures++
	if b.patienceLeft(f) > 0 {
		pause = min(pause, outageBackoff)
	} else if b.failures > f.client.Retries {
		gaveUp := fault.New(ErrGaveUp, "%w (attempt %d, at byte %d)", cause, b.failures, at)
		return 0, fault.New(ErrDownload, "cannot download %s: %w", f.Name(), gaveUp)
	}
	pause -= rand.N(pause/2 + 1) // so that the jobs of a matrix do not return together
	return max(pause, retryAfter(cause)), nil
}

// patienceLeft returns how much longer failures are survived, whatever their number.
func (b *retryBudget) patienceLeft(f *File) time.Duration {
	if !f.client.outlastsOutages || f.isPage || !f.hasDelivered.Load() {
		return 0
	}
	return outageLimit - time.Since(b.since)
}

// wait is spend for a caller that sits out the pause itself.
func (b *retryBudget) wait(ctx context.Context, f *File, cause error, at int64) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	pause, err := b.spend(f, cause, at)
	if err != nil {
		return err
	}
	b.noteRetry(f, cause, at, pause)
	return sleep(ctx, pause)
}

func (b *retryBudget) noteRetry(f *File, cause error, at int64, pause time.Duration) {
	note := fmt.Sprintf("%v at byte %d; trying again in %s", cause, at, pause.Round(10*time.Millisecond))
	if left := b.patienceLeft(f); left > 0 && b.failures > 1 {
		note += fmt.Sprintf(", and for up to %s", left.Round(time.Second))
	}
	f.client.Note(note)
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
