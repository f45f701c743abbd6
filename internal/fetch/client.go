// Package fetch reads a file over HTTP as one unbroken stream.
//
// A broken transfer is retried from its next byte (body.go), within a budget of
// retries (retry.go). A download is split over several connections (window.go)
// if trials show that they raise the speed (governor.go), and as far as the
// host allows (host.go). All bytes must come from one version of the file
// (file.go). Ranges that fail, or that prove slower than a plain download
// (watch.go), give way to one (fallback.go). Start with [File.Open] in stream.go.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// The defaults and limits of [Options].
const (
	defaultRetries     = 6
	defaultStall       = 30 * time.Second
	DefaultConnections = 16
	MaxConnections     = 64

	maxRedirects = 10
)

// Options tunes a Client.
type Options struct {
	Header       http.Header   // sent only to the origins given to Trust
	StallTimeout time.Duration // silence that counts as a failure; zero means the default
	Connections  int           // zero adds connections while they raise the speed, up to the default
	LimitRate    int64         // bytes a second over all connections; zero means no limit
	HTTPClient   *http.Client  // nil means a client that honours the proxy variables
	OnNote       func(string)  // receives messages about retries, from any goroutine; may be nil

	// Retries is how many consecutive failures are retried. Negative means none.
	// Zero means the default number or, once data has arrived, any number within
	// five minutes.
	Retries int
}

// A Client fetches files. It must be closed.
type Client struct {
	Options
	http                  http.Client
	limiter               *rate.Limiter // nil without a LimitRate
	trusted               []string
	retriesThroughOutages bool
	backoff               time.Duration // the first retry delay, which then doubles
	memory                int           // bytes that one window may buffer

	governor *governor
	useful   atomic.Int64 // see Arrived
	retries  retryLog

	noteFallback sync.Once // a set of wheels has many readers, which all fall back

	mu    sync.Mutex
	hosts map[string]*host // by origin

	blocks sync.Pool // holds *[blockSize]byte buffers, reused by the many short windows of a seeking run
}

// NewClient returns a Client.
func NewClient(opts Options) *Client {
	c := &Client{Options: opts, retriesThroughOutages: opts.Retries == 0, backoff: firstBackoff, memory: heldSize, hosts: map[string]*host{}, governor: newGovernor(opts)}
	c.Retries = max(0, cmp.Or(opts.Retries, defaultRetries))
	c.StallTimeout = cmp.Or(opts.StallTimeout, defaultStall)
	c.OnNote = text.OrSilence(opts.OnNote)
	if opts.LimitRate > 0 {
		const burstsPerSecond = 20
		c.limiter = rate.NewLimiter(rate.Limit(opts.LimitRate), int(min(opts.LimitRate/burstsPerSecond+1, 4<<20)))
	}
	if opts.HTTPClient != nil {
		c.http = *opts.HTTPClient
	} else {
		c.http.Transport = newTransport()
	}
	c.http.CheckRedirect = c.checkRedirect
	c.blocks.New = func() any { return new([blockSize]byte) }
	return c
}

func newTransport() *http.Transport {
	// HTTP/2 would put all ranges on one connection.
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	return &http.Transport{
		Proxy: proxyFor, Protocols: protocols, DialContext: new(net.Dialer).DialContext,
		DisableCompression: true, MaxIdleConnsPerHost: MaxConnections, OnProxyConnectResponse: checkProxyReply,
	}
}

// Trust allows the user's headers to be sent to u's origin. It must not be
// called concurrently with a fetch.
func (c *Client) Trust(u *url.URL) { c.trusted = append(c.trusted, originOf(u)) }

func (c *Client) hostOf(u *url.URL) *host {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hosts[originOf(u)] == nil {
		most := cmp.Or(c.Connections, DefaultConnections)
		c.hosts[originOf(u)] = &host{most: most, limit: most}
	}
	return c.hosts[originOf(u)]
}

// Close reports the total number of retries. It closes idle connections, unless
// the caller supplied the HTTP client.
func (c *Client) Close() {
	c.retries.reportTotal(c.OnNote)
	if c.HTTPClient == nil {
		c.http.CloseIdleConnections()
	}
}

// Page fetches a small file, and returns it with its URL after redirects. It
// reads at most limit+1 bytes, so the caller can tell that a file is too large.
func (c *Client) Page(ctx context.Context, u *url.URL, limit int64) ([]byte, *url.URL, error) {
	// A page may be generated for each request, so a retry starts from its first
	// byte.
	for budget := (retryBudget{}); ; {
		b := &body{file: &File{client: c, url: u, isPage: true}, ctx: ctx, end: unknown, once: true}
		page, err := io.ReadAll(io.LimitReader(b, limit+1))
		b.hangUp()
		if err == nil {
			return page, b.location, nil
		}
		if err := budget.wait(ctx, b.file, err, 0, false); err != nil {
			return nil, nil, err
		}
	}
}

func (c *Client) newRequest(ctx context.Context, u *url.URL) *http.Request {
	// Ask for identity, so that a reply labelled as gzip-encoded is not
	// decompressed on the way.
	header := http.Header{"Accept-Encoding": {"identity"}, "User-Agent": {"rocm-prune"}}
	request := &http.Request{Method: http.MethodGet, URL: u, Header: header}
	if slices.Contains(c.trusted, originOf(u)) {
		for name, values := range c.Header {
			header[http.CanonicalHeaderKey(name)] = values
		}
		request.Host = header.Get("Host")
	}
	return request.WithContext(ctx)
}

var errRedirects = errors.New("too many redirects")

func (c *Client) checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errRedirects
	}
	if err := CheckStaysSecure(via[len(via)-1].URL, next.URL); err != nil {
		return err
	}
	next.Header.Del("Referer") // it would carry the first URL's query
	if originOf(next.URL) != originOf(via[0].URL) {
		next.Header.Del("Authorization")
		for name := range c.Header {
			next.Header.Del(name)
		}
	} else if next.URL.User == nil {
		next.URL.User = via[0].URL.User
	}
	if c.HTTPClient != nil && c.HTTPClient.CheckRedirect != nil {
		return c.HTTPClient.CheckRedirect(next, via)
	}
	return nil
}

var errLeavesHTTPS = errors.New("it leads from https to http, where anybody on the way could change the file")

// CheckStaysSecure refuses to go from an https URL to one without TLS. AMD
// signs nothing, so TLS is all that protects a download.
func CheckStaysSecure(from, to *url.URL) error {
	if from.Scheme != "https" || to.Scheme == "https" {
		return nil
	}
	return fault.Failed("%w: %s", errLeavesHTTPS, Redact(to)).
		WithHint("have the server use https throughout; if you trust the network, give the http address yourself")
}

// IsSameOrigin reports whether two URLs have one scheme, host and port.
func IsSameOrigin(a, b *url.URL) bool { return originOf(a) == originOf(b) }

func originOf(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}
