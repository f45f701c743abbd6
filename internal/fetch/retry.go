package fetch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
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

	// A file that has been served is not given up for one stray refusal or login page.
	oddReplyRetries = 2

	// After the first retry, the others are summed up at most this often.
	noteInterval = time.Minute
)

// A retryBudget counts failures in a row. Progress refills it.
type retryBudget struct {
	failures   int
	since      time.Time // of the first of them
	furthest   int64
	oddReplies int
}

// spend returns the pause before the next attempt at byte at, or why there is none.
func (b *retryBudget) spend(f *File, cause error, at int64, isRanged bool) (time.Duration, error) {
	if isFinal, _ := judgeFailure(cause, f.hasAnswered()); isFinal {
		b.oddReplies++
		mayBeStray := isRanged && f.hasAnswered() && (isRefusal(cause) || errors.Is(cause, ErrChanged)) && retryAfter(cause) == 0
		if !mayBeStray || b.oddReplies > oddReplyRetries {
			return 0, f.failed(cause)
		}
		return f.client.backoff, nil
	}
	pause := min(f.client.backoff<<min(b.failures, 10), maxBackoff)
	if at > b.furthest {
		b.failures, b.oddReplies, b.furthest, pause = 0, 0, at, 0 // the server has just been working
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

// failed returns the error for a cause that no retry can remove.
func (f *File) failed(cause error) error {
	_, remedy := judgeFailure(cause, f.hasAnswered())
	return fault.New(ErrDownload, "cannot download %s: %w", f.Name(), cause).WithHint("%s", remedy)
}

// patienceLeft returns how much longer failures are survived, whatever their number.
func (b *retryBudget) patienceLeft(f *File) time.Duration {
	if !f.client.outlastsOutages || f.isPage || f.client.governor.read().bytes == 0 {
		return 0
	}
	return outageLimit - time.Since(b.since)
}

// wait is spend for a caller that sits out the pause itself.
func (b *retryBudget) wait(ctx context.Context, f *File, cause error, at int64, isRanged bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	pause, err := b.spend(f, cause, at, isRanged)
	if err != nil {
		return err
	}
	b.noteRetry(f, cause, at, pause)
	return sleep(ctx, pause)
}

func (b *retryBudget) noteRetry(f *File, cause error, at int64, pause time.Duration) {
	words := fmt.Sprintf("%v at byte %d; trying again in %s", cause, at, pause.Round(10*time.Millisecond))
	if left := b.patienceLeft(f); left > 0 && b.failures > 0 {
		words += fmt.Sprintf(", and for up to %s", left.Round(time.Second))
	}
	f.client.retries.add(words, f.client.Note)
}

// A retryLog keeps a flaky link from filling the screen.
type retryLog struct {
	mu           sync.Mutex
	count, noted int
	notedAt      time.Time
}

func (l *retryLog) add(words string, note func(string)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	switch {
	case l.count == 1:
		note(words)
	case time.Since(l.notedAt) >= noteInterval:
		note(fmt.Sprintf("%d retries so far; the last: %s", l.count, words))
	default:
		return
	}
	l.noted, l.notedAt = l.count, time.Now()
}

func (l *retryLog) sumUp(note func(string)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count > l.noted {
		note(fmt.Sprintf("the download took %d retries in all", l.count))
		l.noted = l.count
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
