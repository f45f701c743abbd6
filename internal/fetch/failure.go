package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// ErrDownload is the kind of every error that ends a download.
var ErrDownload = errors.New("the download failed")

// ErrGaveUp is the kind of error when the retries have run out.
var ErrGaveUp = errors.New("no retry is left")

// errNotHTTP does not repeat the reply or its redirect, which may hold a secret.
var errNotHTTP = errors.New("the reply is not valid HTTP, or redirects to no valid location")

// A tlsError is a failed TLS handshake.
type tlsError struct{ error }

func (e tlsError) Unwrap() error { return e.error }

// A StatusError is an HTTP reply with an unexpected status.
type StatusError struct {
	Code       int
	FromProxy  bool
	retryAfter time.Duration
}

func newStatusError(r *http.Response) *StatusError {
	e := &StatusError{Code: r.StatusCode, FromProxy: r.StatusCode == http.StatusProxyAuthRequired}
	after := strings.TrimSpace(r.Header.Get("Retry-After"))
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil {
		e.retryAfter = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		e.retryAfter = time.Until(date)
	}
	return e
}

func (e *StatusError) Error() string {
	status := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Code, http.StatusText(e.Code)))
	if e.FromProxy {
		return "the proxy answers " + status
	}
	return status
}

func (e *StatusError) isTemporary() bool {
	switch e.Code {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported, http.StatusNetworkAuthenticationRequired:
		return false
	}
	return e.Code >= 500
}

// checkProxyReply turns a proxy's refusal of a tunnel into a StatusError.
// net/http would return only the status text, without the code.
func checkProxyReply(_ context.Context, _ *url.URL, _ *http.Request, reply *http.Response) error {
	if reply.StatusCode == http.StatusOK {
		return nil
	}
	e := newStatusError(reply)
	e.FromProxy = true
	return e
}

// IsMissing reports whether err says that there is no such file. AMD's hosts
// say so with 403.
func IsMissing(err error) bool {
	e, ok := errors.AsType[*StatusError](err)
	return ok && !e.FromProxy && (e.Code == http.StatusNotFound || e.Code == http.StatusForbidden)
}

func retryAfter(cause error) time.Duration {
	if status, ok := errors.AsType[*StatusError](cause); ok {
		return status.retryAfter
	}
	return 0
}

// isRefusal reports whether a server has permanently refused a range request,
// or ignored the range. It may still serve the whole file.
func isRefusal(cause error) bool {
	status, isStatus := errors.AsType[*StatusError](cause)
	return isStatus && !status.FromProxy && !status.isTemporary() || errors.Is(cause, ErrNoRanges)
}

// isAboutTheFile reports whether a failure cannot be due to the number of connections.
func isAboutTheFile(cause error) bool {
	return errors.Is(cause, ErrChanged) || errors.Is(cause, ErrNoRanges)
}

// explainAnswer classifies the error of a request to which the peer sent
// something that net/http rejected.
func explainAnswer(err error) error {
	_, isStatus := errors.AsType[*StatusError](err)
	_, isSystem := errors.AsType[syscall.Errno](err)
	_, isDNS := errors.AsType[*net.DNSError](err)
	_, isNoTLS := errors.AsType[tls.RecordHeaderError](err)
	_, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, isVariable := errors.AsType[proxyVariableError](err)
	_, isAlert := errors.AsType[*net.OpError](err)
	switch {
	case isStatus, isSystem, isDNS, isCertificate, errors.Is(err, errCut), errors.Is(err, errRedirects):
		return err
	case isVariable, errors.Is(err, errLeavesHTTPS): // both can follow a redirect
		return err
	case isNoTLS, isAlert, errors.Is(err, http.ErrSchemeMismatch):
		return tlsError{err}
	}
	return errNotHTTP
}

// judgeFailure reports whether retrying is pointless, and returns a hint where
// there is one that names no flag. Some failures are final only if the server
// has never sent a valid reply.
func judgeFailure(cause error, hasAnswered bool) (isFinal bool, remedy string) {
	if status, ok := errors.AsType[*StatusError](cause); ok {
		switch {
		case status.retryAfter > maxRetryAfter:
			return true, fmt.Sprintf("the server asks for a pause of %s; run again after that", status.retryAfter.Round(time.Minute))
		case status.FromProxy:
			return !status.isTemporary(), proxyHint
		}
		return !status.isTemporary(), ""
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](cause)
	_, badTLS := errors.AsType[tlsError](cause)
	_, badAddress := errors.AsType[*net.AddrError](cause)
	dns, isDNS := errors.AsType[*net.DNSError](cause)
	_, badVariable := errors.AsType[proxyVariableError](cause)
	switch {
	case badCertificate:
		return true, certificateHint(runtime.GOOS)
	case badVariable:
		return true, "write it as http://USER:PASSWORD@HOST:PORT, with special characters as %XX, or unset it"
	case errors.Is(cause, errLeavesHTTPS):
		return true, "" // it has its own hint
	case errors.Is(cause, ErrChanged):
		return true, "run again, to get the new version from its start"
	case errors.Is(cause, ErrNoRanges), errors.Is(cause, errRedirects):
		return true, "check the URL, or download the file and give its path"
	case badTLS, errors.Is(cause, errNotHTTP):
		return !hasAnswered, "check the port, and whether the URL and any proxy should start with http:// or https://"
	case isProxyUnreachable(cause):
		return !hasAnswered && isDNS && dns.IsNotFound, proxyHint
	case badAddress, isDNS && dns.IsNotFound:
		return !hasAnswered, "check the URL"
	}
	return false, ""
}

// certificateHint says how to trust a CA on an operating system. Go reads
// SSL_CERT_FILE on neither Windows nor macOS.
func certificateHint(system string) string {
	const situation = "for a private mirror or a proxy that inspects TLS, "
	switch system {
	case "windows":
		return situation + `add its CA certificate to Windows, as with "certutil -user -addstore Root FILE"`
	case "darwin":
		return situation + "add its CA certificate to the keychain, and trust it there"
	}
	return situation + "name its CA certificate in SSL_CERT_FILE"
}

// bare removes the URL that net/http adds to an error, since it may hold
// secrets. It turns an early EOF into errCut.
func bare(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return err
}
