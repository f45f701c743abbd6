// Package origin is a real HTTP server on loopback that can be as slow, odd and
// broken as those on the internet. Tests and benchmarks use it.
//
// Describe the server in a [Config], and call [Start].
package origin

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// maxRequests turns a client's endless loop into a failure.
const maxRequests = 20_000

// A Config says what to serve, at any path, and how.
type Config struct {
	Content []byte
	Path    string // a file to serve instead, or a directory whose files are served by their paths

	ETag        string // empty means a default strong ETag; NoETag sends no ETag
	IgnoreRange bool
	Unframed    bool // send no length, and end a reply by closing
	Header      http.Header

	Delay               time.Duration // the wait before each reply
	ConnRate, TotalRate float64       // bytes a second; zero means no limit
	ResetEvery          int64         // bytes, over all connections

	// Fault chooses what goes wrong with a request. Requests are numbered from 1.
	Fault func(request int, r *http.Request) Fault
}

// NoETag is the Config.ETag of a server that sends none.
const NoETag = "none"

// A Fault says how one request fails: the server sends an error status, ends the reply
// after some bytes, or serves a different file.
type Fault struct {
	Status     int
	RetryAfter string
	Delay      time.Duration // added to Config.Delay

	Mishap   Mishap
	After    int64
	OnMishap func() // may be nil

	Content []byte
	ETag    string

	Rate        float64 // replaces Config.ConnRate for this reply
	IgnoreRange bool
}

// A Mishap is a way in which a reply ends early.
type Mishap int

// The mishaps.
const (
	None Mishap = iota
	Reset
	Short
	Stall
)

// A Server serves the file of a Config, and counts what it sends.
type Server struct {
	*httptest.Server
	Requests, Sent atomic.Int64
	Active         atomic.Int64 // requests that are being served
	MostActive     atomic.Int64
	config         Config
	rates          atomic.Pointer[Rates]
	total          pacer
}

// Start returns a running Server, which must be closed.
func Start(config Config) *Server {
	s := newServer(config)
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

func newServer(config Config) *Server {
	s := &Server{config: config}
	s.SetRates(Rates{config.ConnRate, config.TotalRate})
	return s
}

// Rates holds the server's bandwidth limits, in bytes a second. Zero means no limit.
type Rates struct{ Conn, Total float64 }

// SetRates changes the limits, also for the replies that are under way.
func (s *Server) SetRates(rates Rates) { s.rates.Store(&rates) }

// Close also ends the replies that are stalled.
func (s *Server) Close() {
	s.CloseClientConnections()
	s.Server.Close()
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if active := s.Active.Add(1); active > s.MostActive.Load() {
		s.MostActive.Store(active)
	}
	defer s.Active.Add(-1)
	c, fault := &s.config, Fault{}
	if n := s.Requests.Add(1); n > maxRequests {
		fault.Status = http.StatusGone
	} else if c.Fault != nil {
		fault = c.Fault(int(n), r)
	}
	time.Sleep(c.Delay + fault.Delay)
	if fault.Status != 0 {
		w.Header().Set("Retry-After", fault.RetryAfter)
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", fault.Status)
		return
	}

	var content io.ReadSeeker = bytes.NewReader(c.Content)
	if fault.Content != nil {
		content = bytes.NewReader(fault.Content)
	} else if c.Path != "" {
		f, err := os.Open(fileAt(c.Path, r.URL.Path))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		defer f.Close()
		content = f
	}
	for name, values := range c.Header {
		w.Header()[name] = values
	}
	if etag := cmp.Or(fault.ETag, c.ETag, `"v1"`); etag != NoETag {
		w.Header().Set("ETag", etag)
	} else {
		r.Header.Del("If-Range") // a server without ETags does not support If-Range either
	}
	if c.IgnoreRange || fault.IgnoreRange {
		r.Header.Del("Range")
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(&reply{ResponseWriter: w, server: s, request: r, fault: fault}, r, "", time.Time{}, content)
}

// fileAt returns root if that is a file, and else the file in it that a URL's path names.
func fileAt(root, urlPath string) string {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return root
	}
	if strings.HasSuffix(urlPath, "/") {
		urlPath += "index.html"
	}
	return filepath.Join(root, path.Clean("/"+urlPath))
}

// A reply sends a body in steps, between which it can be slow or break.
type reply struct {
	http.ResponseWriter
	server  *Server
	request *http.Request
	fault   Fault
	own     pacer
}

func (r *reply) WriteHeader(status int) {
	if r.server.config.Unframed {
		r.Header().Del("Content-Length")
		r.Header().Set("Transfer-Encoding", "identity")
	}
	r.ResponseWriter.WriteHeader(status)
}

// ReadFrom lets net/http use sendfile, so that the server takes little
// of the CPUs that a benchmark measures.
func (r *reply) ReadFrom(src io.Reader) (sent int64, err error) {
	body, c := src.(*io.LimitedReader), &r.server.config
	for sent < body.N && err == nil && r.request.Context().Err() == nil {
		rates, step := *r.server.rates.Load(), int64(4<<20)
		rates.Conn = cmp.Or(r.fault.Rate, rates.Conn)
		if rates.Conn+rates.Total > 0 || c.ResetEvery > 0 {
			const stepsPerSecond = 50
			step = int64(min(128<<10, cmp.Or(rates.Conn, math.MaxInt32)/stepsPerSecond, cmp.Or(rates.Total, math.MaxInt32)/stepsPerSecond))
			_ = http.NewResponseController(r.ResponseWriter).Flush() // send the headers before waiting for the rate limit
		}
		n := min(step, body.N-sent)
		if r.fault.Mishap != None {
			n = min(n, r.fault.After-sent)
			if n == 0 {
				if r.fault.OnMishap != nil {
					r.fault.OnMishap()
				}
				r.suffer(r.fault.Mishap)
			}
		}
		r.own.wait(n, rates.Conn)
		r.server.total.wait(n, rates.Total)
		n, err = io.Copy(r.ResponseWriter, io.LimitReader(body.R, n))
		sent += n
		if all := r.server.Sent.Add(n); c.ResetEvery > 0 && all/c.ResetEvery > (all-n)/c.ResetEvery {
			r.suffer(Reset)
		}
	}
	return sent, err
}

func (r *reply) suffer(mishap Mishap) {
	control := http.NewResponseController(r.ResponseWriter)
	_ = control.Flush() // the client may be gone
	if mishap == Stall {
		<-r.request.Context().Done()
	} else if conn, _, err := control.Hijack(); err == nil {
		if socket, ok := conn.(*net.TCPConn); ok && mishap == Reset {
			_ = socket.SetLinger(0)
		}
		_ = conn.Close()
	}
	panic(http.ErrAbortHandler)
}
