package fetch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// A temper is how a server treats every request but the first.
type temper func(n int, active int64) origin.Fault

func drawTemper(t *rapid.T) temper {
	from := rapid.IntRange(2, 14).Draw(t, "from request")
	length := rapid.SampledFrom([]int{1, 5, 1 << 30}).Draw(t, "for requests")
	fault := rapid.SampledFrom([]origin.Fault{
		{Status: 403}, {Status: 404}, {Status: 429}, {Status: 503, RetryAfter: "3600"}, {Status: 429, RetryAfter: "60"}, {Status: 500},
		{Rate: 1000}, {Mishap: origin.Stall}, {Mishap: origin.Reset}, {Mishap: origin.Short, After: 300_000},
		{IgnoreRange: true}, {ETag: `"other"`, Content: []byte("another version")},
	}).Draw(t, "fault")
	limit := int64(rapid.SampledFrom([]int{0, 0, 1, 2, 4}).Draw(t, "beyond connections"))
	return func(n int, active int64) origin.Fault {
		if n >= from && n-from < length && active > limit {
			return fault
		}
		return origin.Fault{}
	}
}

// The first request is always served, so one plain connection would succeed.
func TestWhateverOneConnectionSurvivesSoDoMany(t *testing.T) {
	t.Parallel()
	content := largeContent()[:12<<20]
	rapid.Check(t, func(r *rapid.T) {
		tempers := []temper{drawTemper(r), drawTemper(r), drawTemper(r)}[:rapid.IntRange(1, 3).Draw(r, "tempers")]
		connections := rapid.SampledFrom([]int{0, 8, 64}).Draw(r, "connections")
		var server *origin.Server
		var got []byte
		var err error
		simulate(t, origin.Config{Content: content, ConnRate: 1e6, Fault: func(n int, _ *http.Request) origin.Fault {
			for _, treat := range tempers {
				if fault := treat(n, server.Active.Load()); !reflect.ValueOf(fault).IsZero() {
					return fault
				}
			}
			return origin.Fault{}
		}}, func(_ *testing.T, started *origin.Server, opts Options) {
			server, opts.Connections = started, connections
			got, err = download(server.URL, opts)
		})
		if err != nil || !bytes.Equal(got, content) {
			r.Fatalf("got %d of %d bytes: %v", len(got), len(content), err)
		}
	})
}

// readRanges reads a file as an indexed run does, with no first connection.
func readRanges(t *testing.T, config origin.Config, opts Options, step int64) (requests int64, notes []string) {
	t.Helper()
	var ranges []Range
	for at := int64(0); at < int64(len(config.Content)); at += step {
		ranges = append(ranges, Range{Start: at, End: at + step})
	}
	simulate(t, config, func(t *testing.T, server *origin.Server, simulated Options) {
		opts.HTTPClient, opts.OnNote = simulated.HTTPClient, func(s string) { notes = append(notes, s) }
		u, _ := url.Parse(server.URL)
		in := NewClient(opts).File(u).Ranges(context.Background(), ranges)
		defer in.Close()
		if got, err := io.ReadAll(in); err != nil || !bytes.Equal(got, config.Content) {
			t.Fatalf("got %d bytes: %v", len(got), err)
		}
		requests = server.Requests.Load()
	})
	return requests, notes
}

func TestAnOutageIsWaitedOutOnce(t *testing.T) {
	t.Parallel()
	var began atomic.Pointer[time.Time]
	var refused atomic.Int64
	_, notes := readRanges(t, origin.Config{Content: sample.Noise(1, 4<<20), Delay: time.Millisecond, Fault: func(n int, _ *http.Request) origin.Fault {
		if now := time.Now(); n >= 20 && (began.CompareAndSwap(nil, &now) || time.Since(*began.Load()) < 900*time.Millisecond) {
			refused.Add(1)
			return origin.Fault{Status: 503, RetryAfter: "1"}
		}
		return origin.Fault{}
	}}, Options{}, 64<<10)
	if len(notes) > 1 || refused.Load() == 0 || refused.Load() > 2*DefaultConnections {
		t.Errorf("%d requests came during the outage, and it said %q", refused.Load(), notes)
	}
}

func TestALimitOnConnectionsIsLearnt(t *testing.T) {
	t.Parallel()
	for _, refusal := range []origin.Fault{{Status: 403}, {Status: 429, RetryAfter: "500"}} {
		var active, refused atomic.Int64
		_, notes := readRanges(t, origin.Config{Content: sample.Noise(1, 4<<20), Fault: func(int, *http.Request) origin.Fault {
			defer active.Add(-1)
			if active.Add(1) > 4 {
				refused.Add(1)
				return refusal
			}
			time.Sleep(10 * time.Millisecond)
			return origin.Fault{}
		}}, Options{Retries: -1, Connections: 16}, 64<<10)
		if len(notes) > 0 || refused.Load() == 0 || refused.Load() > 2*DefaultConnections {
			t.Errorf("HTTP %d: refused %d times, and it said %q", refusal.Status, refused.Load(), notes)
		}
	}
}

func TestAStragglerIsAskedAgain(t *testing.T) {
	t.Parallel()
	for _, straggler := range []origin.Fault{{Rate: 100}, {Mishap: origin.Stall}} {
		config := origin.Config{Content: sample.Noise(1, 4<<20), Delay: time.Millisecond, Fault: firstRequests(origin.Fault{}, straggler)}
		if requests, _ := readRanges(t, config, Options{StallTimeout: time.Hour, Connections: 4},
			1<<20); requests != 5 {
			t.Errorf("%d requests for four ranges", requests)
		}
		var asked atomic.Int64
		alone := link{rates: origin.Rates{Total: 5e6}, size: 20e6, ranges: []Range{{End: 20e6}}, fault: func(time.Duration) origin.Fault {
			return map[int64]origin.Fault{2: straggler}[asked.Add(1)]
		}}
		if tr := alone.download(t); tr.seconds > 10 {
			t.Errorf("on one connection, it takes %.0f s", tr.seconds)
		}
	}
}

func TestWhatCannotHealIsTriedOnce(t *testing.T) {
	t.Parallel()
	for why, tt := range map[string]struct{ scheme, answer, words string }{
		"TLS to a plain port":       {"https", "HTTP/1.1 400 Bad Request\r\n\r\n", "HTTP response to HTTPS"},
		"TLS to another protocol":   {"https", "SSH-2.0-OpenSSH\r\n", "TLS"},
		"a refused handshake":       {"https", "\x15\x03\x03\x00\x02\x02\x28", "handshake failure"},
		"HTTP to another protocol":  {"http", "SSH-2.0-OpenSSH\r\n\r\n", "not valid HTTP"},
		"a redirect to nowhere":     {"http", "HTTP/1.1 302 Found\r\nLocation: ftp://secret@127.0.0.1/\r\nContent-Length: 0\r\n\r\n", "no valid location"},
		"a method that it lacks":    {"http", "HTTP/1.1 501 Not Implemented\r\nContent-Length: 0\r\n\r\n", "HTTP 501"},
		"a proxy that wants a name": {"proxy", "HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n", "the proxy answers HTTP 407"},
		"a proxy that forbids it":   {"proxy", "HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n", "the proxy answers HTTP 403"},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		var asked atomic.Int64
		var serving sync.WaitGroup
		serving.Go(func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				asked.Add(1)
				_, _ = conn.Read(make([]byte, 1<<14))
				_, _ = io.WriteString(conn, tt.answer)
				_ = conn.Close()
			}
		})
		client, u := NewClient(Options{OnNote: func(string) {}}), &url.URL{Scheme: tt.scheme,
			Host: listener.Addr().String()}
		if client.backoff = time.Millisecond; tt.scheme == "proxy" {
			u.Scheme, client.http.Transport.(*http.Transport).Proxy = "https", http.ProxyURL(&url.URL{Scheme: "http", Host: u.Host})
		}
		_, _, err = client.Page(context.Background(), u, 100)
		client.Close()
		_ = listener.Close()
		if serving.Wait(); asked.Load() != 1 || !strings.Contains(fmt.Sprint(err), tt.words) || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%s: %v after %d tries", why, err, asked.Load())
		}
	}
}
