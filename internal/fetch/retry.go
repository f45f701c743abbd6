package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

const (
	firstBackoff  = 250 * time.Millisecond
	maxBackoff    = 30 * time.Second
	maxRetryAfter = 10 * time.Minute
)

// A StatusError is a reply that is not the file.
type StatusError struct {
	Code       int
	retryAfter time.Duration
}

func newStatusError(r *http.Response) *StatusError {
	e := &StatusError{Code: r.StatusCode}
	after := strings.TrimSpace(r.Header.Get("Retry-After"))
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil {
		e.retryAfter = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		e.retryAfter = time.Until(date)
	}
	return e
}

func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Code, http.StatusText(e.Code)))
}

// IsMissing reports whether err says that there is no such file. AMD's hosts
// say so with 403.
func IsMissing(err error) bool {
	e, ok := errors.AsType[*StatusError](err)
	return ok && (e.Code == http.StatusNotFound || e.Code == http.StatusForbidden)
}

// A retryBudget counts failures in a row. Progress refills it.
type retryBudget struct {
	client   *Client
	failures int
	furthest int64
}

// wait pauses before the next attempt at byte at, or says why there is none.
func (b *retryBudget) wait(ctx context.Context, u *url.URL, cause error, at int64) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if remedy := finalRemedy(cause, at); remedy != "" {
		return fault.Failed("cannot download %s: %w", Redact(u), cause).WithHint("%s", remedy)
	}
	pause := b.client.backoff << min(b.failures, 10)
	if at > b.furthest {
		b.failures, b.furthest, pause = 0, at, 0 // the server has just been working
	}
	if b.failures++; b.failures > b.client.Retries {
		return fault.Failed("cannot download %s: %w (attempt %d, at byte %d)", Redact(u), cause, b.failures, at).
			WithHint("check the network and any proxy, or raise --retries or --stall-timeout")
	}
	pause = min(pause, maxBackoff)
	pause -= rand.N(pause/2 + 1) // so that the jobs of a matrix do not return together
	if status, ok := errors.AsType[*StatusError](cause); ok {
		pause = max(pause, status.retryAfter)
	}
	b.client.Note(fmt.Sprintf("%v at byte %d; trying again in %s", cause, at, pause.Round(10*time.Millisecond)))
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// finalRemedy returns the remedy for a failure that a retry will not mend, or "".
func finalRemedy(cause error, at int64) string {
	if status, ok := errors.AsType[*StatusError](cause); ok {
		switch code := status.Code; {
		case status.retryAfter > maxRetryAfter:
			return fmt.Sprintf("the server asks for a pause of %s; run again after that", status.retryAfter.Round(time.Minute))
		case code == http.StatusRequestTimeout, code == http.StatusTooManyRequests, code >= 500:
			return ""
		case code == http.StatusUnauthorized, code == http.StatusProxyAuthRequired:
			return "give credentials, as with -H 'Authorization: Bearer TOKEN'"
		case code == http.StatusForbidden:
			return `AMD's hosts say this of a file that is not published: see "rocm-prune releases"; a private mirror may need -H`
		}
		return `check the URL; "rocm-prune releases" lists what is published`
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](cause)
	dns, isDNS := errors.AsType[*net.DNSError](cause)
	switch {
	case badCertificate:
		return "for a private mirror, name its CA certificate in SSL_CERT_FILE"
	case isDNS && dns.IsNotFound && at == 0, errors.Is(cause, errRedirects), errors.Is(cause, http.ErrSchemeMismatch):
		return "check the URL"
	case errors.Is(cause, errChanged):
		return "run again, to get the new version from its start"
	case errors.Is(cause, archive.ErrNoRanges):
		return "run again with --connections 1"
	}
	return ""
}

// bare strips what net/http adds to an error: URLs, which may hold secrets.
func bare(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	if err != nil && strings.Contains(err.Error(), "Location header") {
		return errors.New("a redirect without a valid location")
	}
	return err
}
