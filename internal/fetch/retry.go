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

	// By default, a download that has begun keeps retrying for outageLimit. It
	// retries at least every outageBackoff, so it resumes soon after the outage.
	outageLimit   = 5 * time.Minute
	outageBackoff = 8 * time.Second

	// If the server has already served the file, a refusal or a login page may be
	// a glitch, and is retried this many times.
	oddReplyRetries = 2

	// The first retry is reported at once. Later retries are summarised at most
	// this often.
	noteInterval = time.Minute
)

// A retryBudget counts consecutive failures. Progress resets the count.
type retryBudget struct {
	failures   int
	since      time.Time // when the first of these failures happened
	furthest   int64
	oddReplies int
}

// spend records a failure at byte offset at. It returns the delay before the
// next attempt, or an error if there will be no further attempt.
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
		b.failures, b.oddReplies, b.furthest, pause = 0, 0, at, 0 // bytes arrived since the last failure, so retry at once
	}
	if b.failures == 0 {
		b.since = time.Now()
	}
	b.failures++
	if b.patienceLeft(f) > 0 {
		pause = min(pause, outageBackoff)
	} else if b.failures > f.client.Retries {
		gaveUp := fault.New(ErrGaveUp, "%w (attempt %d, at byte %d)", cause, b.failures, at)
		return 0, f.failed(gaveUp)
	}
	pause -= rand.N(pause/2 + 1) // jitter, so that parallel CI jobs do not retry together
	return max(pause, retryAfter(cause)), nil
}

// failed returns the error that ends a download.
func (f *File) failed(cause error) error {
	_, remedy := judgeFailure(cause, f.hasAnswered())
	return fault.New(ErrDownload, "cannot download %s: %w", f.Name(), cause).WithHint("%s", remedy)
}

// patienceLeft returns how much longer failures are retried regardless of their
// number.
func (b *retryBudget) patienceLeft(f *File) time.Duration {
	if !f.client.retriesThroughOutages || f.isPage || f.client.governor.read().bytes == 0 {
		return 0
	}
	return outageLimit - time.Since(b.since)
}

// wait calls spend, reports the retry, and sleeps for the delay.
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
	if errors.Is(cause, ErrNoRanges) { // many servers have none, which the caller reports if it matters
		return
	}
	words := fmt.Sprintf("%v at byte %d; trying again in %s", cause, at, pause.Round(10*time.Millisecond))
	if left := b.patienceLeft(f); left > 0 && b.failures > 0 {
		words += fmt.Sprintf(", and for up to %s", left.Round(time.Second))
	}
	f.client.retries.add(words, f.client.OnNote)
}

// A retryLog limits the messages about retries, so that a flaky network does
// not fill the screen.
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

func (l *retryLog) reportTotal(note func(string)) {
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
