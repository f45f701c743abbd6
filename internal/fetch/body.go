package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

var errCut = errors.New("the connection closed early")

// A body reads the bytes from offset at up to end. After a failure it
// reconnects and resumes.
type body struct {
	file      *File
	ctx       context.Context
	at, end   int64
	once      bool // do not retry: return the first failure
	needRange bool // fail if the server sends the whole file instead of the range
	budget    retryBudget

	avoidsRanges bool // request the whole file, and discard the bytes before at

	reply     io.ReadCloser
	location  *url.URL
	skip      int64 // bytes of reply to discard before offset at
	isPartial bool  // reply is a range
	unframed  bool  // reply has no length and no chunking, so a dropped connection looks like EOF
	probing   bool  // an unframed reply has ended, and the next request checks whether there is more
	probedAt  int64
	cancel    context.CancelCauseFunc
	attempt   context.Context
	watchdog  *time.Timer
}

func (b *body) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		n, err = b.step(p)
	}
	return n, err
}

// step is like try, but after a failure it waits out the retry delay. It may
// return no bytes and no error.
func (b *body) step(p []byte) (int, error) {
	n, err := b.try(p)
	if err == nil || err == io.EOF {
		return n, err
	}
	b.hangUp()
	if b.once {
		return 0, err
	}
	return 0, b.budget.wait(b.ctx, b.file, err, b.at, b.isRanged())
}

func (b *body) isRanged() bool { return b.needRange || b.at > 0 && !b.avoidsRanges }

// usesRange reports whether the current reply is a range or, if there is none,
// whether the next request asks for one.
func (b *body) usesRange() bool {
	return b.reply == nil && b.isRanged() || b.reply != nil && b.isPartial
}

// skipTo makes the next Read start at an offset. If the reply is past that
// offset, it takes a new request.
func (b *body) skipTo(offset int64) {
	b.at, b.skip = offset, b.skip+offset-b.at
	if b.skip < 0 {
		b.hangUp()
	}
}

// try does one thing: it connects, discards skipped bytes, or reads.
func (b *body) try(p []byte) (int, error) {
	if b.end == unknown {
		b.end = b.file.Size()
	}
	switch {
	case b.at == b.end:
		return 0, io.EOF
	case b.reply == nil:
		return 0, b.connect()
	case b.skip > 0:
		p = p[:min(int64(len(p)), b.skip)]
	case b.end != unknown:
		p = p[:min(int64(len(p)), b.end-b.at)]
	}

	n, err := b.readReply(p)
	switch {
	case n > 0 && b.skip > 0:
		b.skip -= int64(n)
		return 0, nil
	case n > 0: // the next read will return any error again
		b.at += int64(n)
		return n, nil
	case err == io.EOF && b.end == unknown && b.skip == 0:
		b.hangUp()
		b.probing = b.unframed && !b.once && b.at > b.probedAt
		if b.probing {
			b.probedAt = b.at
			return 0, nil
		}
		b.end = b.at
		return 0, io.EOF
	case err == io.EOF, errors.Is(err, io.ErrUnexpectedEOF):
		return 0, errCut
	}
	return 0, b.blame(err)
}

func (b *body) readReply(p []byte) (int, error) {
	client := b.file.client
	if client.limiter != nil {
		p = p[:min(len(p), client.limiter.Burst())]
	}
	b.watchdog.Reset(client.StallTimeout)
	n, err := b.reply.Read(p)
	b.watchdog.Stop()
	if n == 0 {
		return 0, err
	}
	client.governor.addBytes(n)
	if client.limiter != nil {
		_ = sleep(b.ctx, client.limiter.ReserveN(time.Now(), n).Delay()) // the next read reports a cancellation
	}
	return n, err
}

// connect sends a request for the remaining bytes. It always uses the original
// URL, since a signed URL from an earlier redirect may have expired.
func (b *body) connect() error {
	client := b.file.client
	attempt, cancel := context.WithCancelCause(b.ctx)
	b.attempt, b.cancel = attempt, cancel
	b.watchdog = time.AfterFunc(client.StallTimeout, func() {
		cancel(fmt.Errorf("the server was silent for %s", client.StallTimeout))
	})
	defer b.watchdog.Stop()

	var answered atomic.Bool // the peer has sent something, though perhaps not valid HTTP
	request := client.newRequest(httptrace.WithClientTrace(attempt, &httptrace.ClientTrace{
		GotFirstResponseByte: func() { answered.Store(true) },
		TLSHandshakeDone:     func(_ tls.ConnectionState, err error) { answered.Store(err != nil) },
	}), b.file.url)
	known := b.file.known()
	ranged := b.isRanged()
	if ranged {
		last := ""
		if b.end != unknown {
			last = strconv.FormatInt(b.end-1, 10)
		}
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-%s", b.at, last))
		if known.isStrong() {
			request.Header.Set("If-Range", known.etag)
		}
	}
	asked := time.Now()
	reply, err := client.http.Do(request) //nolint:bodyclose // hangUp closes it
	if err != nil {
		if answered.Load() && attempt.Err() == nil {
			return explainAnswer(bare(err))
		}
		return b.blame(err)
	}
	client.governor.addReply(time.Since(asked), ranged)
	b.reply, b.location = reply.Body, reply.Request.URL
	b.isPartial = reply.StatusCode == http.StatusPartialContent
	b.unframed = reply.ContentLength == unknown && len(reply.TransferEncoding) == 0
	return b.accept(reply, ranged)
}

func (b *body) accept(reply *http.Response, ranged bool) error {
	first, size := int64(0), reply.ContentLength
	switch code := reply.StatusCode; {
	case b.probing && (code == http.StatusRequestedRangeNotSatisfiable || code == http.StatusOK && size == unknown):
		b.end = b.at // if the file is truncated after all, the archive's checksums will show it
		return io.EOF
	case code == http.StatusRequestedRangeNotSatisfiable && ranged:
		_, size = parseContentRange(reply.Header.Get("Content-Range"))
		if size != b.at || b.end != unknown {
			return ErrChanged
		}
		b.end = b.at
		return io.EOF
	case code == http.StatusPartialContent:
		first, size = parseContentRange(reply.Header.Get("Content-Range"))
		if first == unknown || first > b.at {
			return errors.New("the server sent a different range than was requested")
		}
	case code != http.StatusOK:
		status := newStatusError(reply)
		b.file.client.hostOf(b.file.url).keepQuiet(status.retryAfter)
		return status
	}
	if b.needRange && b.at > 0 && reply.StatusCode == http.StatusOK && !b.file.known().isStrong() {
		return ErrNoRanges // this reply is not used, so its version need not be checked
	}
	if err := b.file.admit(reply.Header, size); err != nil {
		return err
	}
	if size != unknown && size < max(b.at, b.end) {
		return ErrChanged
	}
	if b.needRange && reply.StatusCode == http.StatusOK {
		return ErrNoRanges
	}
	claimsRanges := !ranged && strings.EqualFold(reply.Header.Get("Accept-Ranges"), "bytes")
	b.file.offersRanges.Store(claimsRanges || reply.StatusCode == http.StatusPartialContent)
	b.skip = b.at - first
	return nil
}

// parseContentRange parses "bytes FIRST-LAST/SIZE". A number that is missing or
// malformed is returned as unknown.
func parseContentRange(value string) (first, size int64) {
	number := func(s string) int64 {
		n, err := strconv.ParseUint(strings.TrimSpace(s), 10, 62)
		if err != nil {
			return unknown
		}
		return int64(n)
	}
	span, total, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(value), "bytes"), "/")
	start, _, _ := strings.Cut(span, "-")
	return number(start), number(total)
}

// blame returns the cause of the attempt's cancellation, such as a stall, if
// there is one. Otherwise it returns err without its URL.
func (b *body) blame(err error) error {
	if err != nil && b.attempt.Err() != nil {
		return context.Cause(b.attempt)
	}
	return bare(err)
}

// hangUp closes the current reply. If the reply was read to its end, its
// connection is kept for reuse.
func (b *body) hangUp() {
	if b.reply != nil {
		_ = b.reply.Close() // the needed bytes have been read
		b.reply = nil
	}
	if b.cancel != nil {
		b.cancel(nil)
	}
	b.skip = 0
}
