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
)

// A retryBudget counts failures in a row. Progress refills it.
type retryBudget struct {
	client   *Client
	failures int
	furthest int64
}

// spend returns the pause before the next attempt at byte at, or why there is none.
func (b *retryBudget) spend(f *File, cause error, at int64) (time.Duration, error) {
	if isFinal, remedy := judgeFailure(cause, f.hasAnswered()); isFinal {
		return 0, fault.Failed("cannot download %s: %w", f.Name(), cause).WithHint("%s", remedy)
	}
	pause := b.client.backoff << min(b.failures, 10)
	if at > b.furthest {
		b.failures, b.furthest, pause = 0, at, 0 // the server has just been working
	}
	if b.failures++; b.failures > b.client.Retries {
		return 0, fault.New(ErrGaveUp, "cannot download %s: %w (attempt %d, at byte %d)", f.Name(), cause, b.failures, at)
	}
	pause = min(pause, maxBackoff)
	pause -= rand.N(pause/2 + 1) // so that the jobs of a matrix do not return together
	return max(pause, retryAfter(cause)), nil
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
	b.client.noteRetry(cause, at, pause)
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *Client) noteRetry(cause error, at int64, pause time.Duration) {
	c.Note(fmt.Sprintf("%v at byte %d; trying again in %s", cause, at, pause.Round(10*time.Millisecond)))
}
