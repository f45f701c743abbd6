package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func TestMain(m *testing.M) {
	oracle.Seed(60)
	goleak.VerifyTestMain(m)
}

func download(address string, opts Options) ([]byte, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	c := NewClient(opts)
	defer c.Close()
	c.Trust(u)
	if opts.HTTPClient == nil { // or else no real time passes
		c.backoff = time.Millisecond
	}
	f := c.File(u)
	in := f.Open(context.Background())
	defer in.Close()
	data, err := io.ReadAll(in)
	if err != nil {
		return data, err
	}
	if n, err := in.Read(make([]byte, 1)); err != io.EOF { // which must not count as a second reading
		return data, fmt.Errorf("after the end: %d bytes and %w", n, err)
	}
	return data, f.Confirm(context.Background())
}

func firstRequests(faults ...origin.Fault) func(int, *http.Request) origin.Fault {
	return func(n int, _ *http.Request) origin.Fault {
		if n <= len(faults) {
			return faults[n-1]
		}
		return origin.Fault{}
	}
}

func TestAnyScheduleWithinTheBudgetHeals(t *testing.T) {
	t.Parallel()
	content := append([]byte("\x1f\x8b"), sample.Noise(1, 7<<20)...)
	rapid.Check(t, func(t *rapid.T) {
		config := origin.Config{
			Content: content, ETag: rapid.SampledFrom([]string{"", `W/"v1"`, origin.NoETag}).Draw(t, "etag"),
			Header: http.Header{"Content-Encoding": {"gzip"}},
		}
		switch rapid.IntRange(0, 3).Draw(t, "server") {
		case 2:
			config.IgnoreRange = true
		case 3:
			config.Unframed = true
		}
		config.Fault = firstRequests(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) origin.Fault {
			if status := rapid.SampledFrom([]int{0, 0, 0, 408, 429, 500, 503}).Draw(t, "status"); status != 0 {
				return origin.Fault{Status: status}
			}
			return origin.Fault{
				Mishap: rapid.SampledFrom([]origin.Mishap{origin.Reset, origin.Short, origin.Reset, origin.Short, origin.None, origin.Stall}).Draw(t, "mishap"),
				After:  rapid.Int64Range(1, int64(len(content))).Draw(t, "after"),
			}
		}), 0, 5).Draw(t, "faults")...)
		server := origin.Start(config)
		defer server.Close()
		got, err := download(server.URL, Options{Retries: 20, StallTimeout: 150 * time.Millisecond,
			Connections: rapid.SampledFrom([]int{0, 1, 40}).Draw(t, "connections")})
		if err != nil || !bytes.Equal(got, content) {
			t.Fatalf("got %d of %d bytes: %v", len(got), len(content), err)
		}
	})
}

// simulate runs a test against a server whose delays and rates take no real time.
func simulate(t *testing.T, config origin.Config, test func(t *testing.T, server *origin.Server, opts Options)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		server, client := origin.StartInMemory(config)
		defer server.Close()
		defer client.CloseIdleConnections()
		test(t, server, Options{HTTPClient: client})
	})
}

func TestNeverJoinsTwoVersions(t *testing.T) {
	t.Parallel()
	old, other := sample.Noise(1, 6<<20), sample.Noise(2, 6<<20)
	old[0], old[1] = 0x1f, 0x8b
	for name, tt := range map[string]struct {
		before, after string
		content       []byte
	}{
		"a new ETag": {`"1"`, `"2"`, other}, "the same weak ETag": {`W/"1"`, `W/"1"`, other},
		"no ETag": {origin.NoETag, origin.NoETag, other}, "shorter": {origin.NoETag, origin.NoETag, other[:1000]},
	} {
		for _, connections := range []int{1, 40} {
			for _, ignoreRange := range []bool{false, true} {
				config := origin.Config{Content: old, ETag: tt.before, IgnoreRange: ignoreRange, Fault: func(n int, _ *http.Request) origin.Fault {
					if n == 1 {
						return origin.Fault{Mishap: origin.Short, After: 3 << 20}
					}
					return origin.Fault{Content: tt.content, ETag: tt.after, Delay: time.Second}
				}}
				simulate(t, config, func(t *testing.T, server *origin.Server, opts Options) {
					opts.Connections = connections
					if _, err := download(server.URL, opts); !errors.Is(err, ErrChanged) {
						t.Errorf("%s, %d connections, ignoring Range %v: got %v", name, connections, ignoreRange, err)
					}
				})
			}
		}
	}
}

func TestRangesWithoutTheirETagAreNotConfirmed(t *testing.T) {
	t.Parallel()
	for etag, want := range map[string]error{"": nil, origin.NoETag: ErrChanged} {
		server := origin.Start(origin.Config{Content: sample.Noise(1, 1000), Fault: firstRequests(origin.Fault{}, origin.Fault{ETag: etag})})
		client, file := smallClient(server.URL, Options{})
		for _, r := range []Range{{0, 10}, {500, 600}} {
			in := file.Ranges(t.Context(), []Range{r})
			if _, err := io.ReadAll(in); errors.Join(err, in.Close()) != nil {
				t.Fatal(err)
			}
		}
		if err := file.Confirm(t.Context()); !errors.Is(err, want) {
			t.Errorf("with the ETag %q: got %v", etag, err)
		}
		client.Close()
		server.Close()
	}
}

func TestADownloadThatHasBegunOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	content := sample.Noise(1, 8<<20)
	for why, tt := range map[string]struct {
		begins  bool
		outage  time.Duration
		retries int
		endsIn  time.Duration // at the latest
		want    error
	}{
		"four minutes":          {true, 4 * time.Minute, 0, 4*time.Minute + 10*time.Second, nil},
		"an hour":               {true, time.Hour, 0, 5*time.Minute + 10*time.Second, ErrGaveUp},
		"with --retries":        {true, time.Minute, 6, 20 * time.Second, ErrGaveUp},
		"a host that never was": {false, time.Minute, 0, 20 * time.Second, ErrGaveUp},
	} {
		var start time.Time
		config := origin.Config{Content: content, Fault: func(n int, _ *http.Request) origin.Fault {
			if n == 1 && tt.begins {
				return origin.Fault{Mishap: origin.Short, After: 1 << 20}
			}
			if time.Since(start) < tt.outage {
				return origin.Fault{Status: 503}
			}
			return origin.Fault{}
		}}
		simulate(t, config, func(t *testing.T, server *origin.Server, opts Options) {
			start = time.Now()
			said := ""
			opts.Retries, opts.OnNote = tt.retries, func(note string) { said += note }
			got, err := download(server.URL, opts)
			if !errors.Is(err, tt.want) || err == nil && !bytes.Equal(got, content) || time.Since(start) > tt.endsIn {
				t.Errorf("%s: %v after %s", why, err, time.Since(start))
			}
			if isPatient := tt.begins && tt.retries == 0; strings.Contains(said, "and for up to 5m0s") != isPatient {
				t.Errorf("%s: it said %.300q", why, said)
			}
		})
	}
}

func TestTheRateIsLimitedOverAllConnections(t *testing.T) {
	t.Parallel()
	content := sample.Noise(1, 20<<20)
	for _, connections := range []int{0, 8} {
		simulate(t, origin.Config{Content: content}, func(t *testing.T, server *origin.Server, opts Options) {
			start := time.Now()
			opts.LimitRate, opts.Connections = 1<<20, connections
			got, err := download(server.URL, opts)
			took := time.Since(start).Seconds()
			if err != nil || !bytes.Equal(got, content) || took < 19.9 || took > 22 || (server.Requests.Load() > 1) != (connections > 1) {
				t.Errorf("%d connections: %d requests in %.1f simulated seconds: %v", connections, server.Requests.Load(), took, err)
			}
		})
	}
}

func TestBudget(t *testing.T) {
	t.Parallel()
	content := sample.Noise(1, 5000)
	for name, tt := range map[string]struct {
		fault    origin.Fault
		retries  int
		requests int64
		failure  string
	}{
		"progress refills it": {origin.Fault{Mishap: origin.Short, After: 100}, 1, 50, ""},
		"it runs out":         {origin.Fault{Status: 502}, 3, 4, "HTTP 502"},
		"none":                {origin.Fault{Mishap: origin.Short, After: 100}, -1, 1, "closed early"},
		"404 is final":        {origin.Fault{Status: 404}, 3, 1, "HTTP 404"},
		"403 is final":        {origin.Fault{Status: 403}, 3, 1, "HTTP 403"},
		"a day is too long":   {origin.Fault{Status: 429, RetryAfter: "86400"}, 3, 1, "HTTP 429"},
	} {
		server := origin.Start(origin.Config{Content: content, Fault: func(int, *http.Request) origin.Fault { return tt.fault }})
		_, err := download(server.URL, Options{Retries: tt.retries})
		if (err == nil) != (tt.failure == "") || !strings.Contains(fmt.Sprint(err), tt.failure) || server.Requests.Load() != tt.requests {
			t.Errorf("%s: %v after %d requests", name, err, server.Requests.Load())
		}
		server.Close()
	}
}

func TestAProbeThatFindsNothingIsTheLast(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Transfer-Encoding", "identity")
		w.Header().Set("ETag", `"1"`)
		switch n := requests.Add(1); {
		case n == 1:
			fmt.Fprint(w, "all")
		case n < 10:
			w.Header().Set("Content-Range", "bytes 3-9/*")
			w.WriteHeader(http.StatusPartialContent)
		default:
			w.WriteHeader(http.StatusGone)
		}
	}))
	defer server.Close()
	if got, err := download(server.URL, Options{}); string(got) != "all" || err != nil || requests.Load() != 2 {
		t.Errorf("got %q in %d requests: %v", got, requests.Load(), err)
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	t.Parallel()
	config := origin.Config{Content: []byte("x"), Fault: firstRequests(origin.Fault{Status: 503, RetryAfter: "1"})}
	simulate(t, config, func(t *testing.T, server *origin.Server, opts Options) {
		start, note := time.Now(), ""
		opts.OnNote = func(s string) { note = s }
		if _, err := download(server.URL, opts); err != nil || !strings.HasSuffix(note, "again in 1s") || time.Since(start) < time.Second {
			t.Errorf("got %v after %q", err, note)
		}
	})
}

func TestParallelRangesAndTheirFallback(t *testing.T) {
	t.Parallel()
	content := sample.Noise(1, 12<<20)
	for name, refusal := range map[string]int{"accepted": 0, "too many connections": 503, "forbidden": 403} {
		simulate(t, origin.Config{Content: content, Fault: func(_ int, r *http.Request) origin.Fault {
			if r.Header.Get("Range") != "" {
				return origin.Fault{Status: refusal}
			}
			return origin.Fault{}
		}}, func(t *testing.T, server *origin.Server, opts Options) {
			opts.Connections = 24
			got, err := download(server.URL, opts)
			if err != nil || !bytes.Equal(got, content) || refusal == 0 && server.Requests.Load() < 4 {
				t.Errorf("%s: %d bytes in %d requests: %v", name, len(got), server.Requests.Load(), err)
			}
		})
	}
}

func TestSecretsStayWithTheirHost(t *testing.T) {
	t.Parallel()
	content := sample.Noise(1, 5000)
	var signature atomic.Int64
	store := origin.Start(origin.Config{Content: content, Fault: func(_ int, r *http.Request) origin.Fault {
		if seen := fmt.Sprint(r.Header, r.URL); strings.Contains(seen, "secret") || r.Header.Get("Authorization") != "" {
			t.Errorf("another host got %s", seen)
		}
		if r.URL.RawQuery != fmt.Sprint("signed=", signature.Load()) {
			return origin.Fault{Status: 403} // expired
		}
		return origin.Fault{Mishap: origin.Short, After: 2000}
	}})
	defer store.Close()
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" || r.Header.Get("X-Token") != "secret" || r.URL.Path != "/file" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, fmt.Sprint(store.URL, "/?signed=", signature.Add(1)), http.StatusFound)
	}))
	defer front.Close()

	var said []string
	opts := Options{Header: http.Header{"x-token": {"secret"}}, OnNote: func(s string) { said = append(said, s) }}
	base := strings.Replace(front.URL, "//", "//user:secret@", 1)
	if got, err := download(base+"/file?key=secret", opts); err != nil || !bytes.Equal(got, content) {
		t.Fatalf("got %d bytes: %v", len(got), err)
	}
	_, refused := download(base+"/other?key=secret", opts)
	front.Close()
	_, unreachable := download(base+"/file?key=secret", opts)
	said = append(said, refused.Error(), unreachable.Error())
	if slices.ContainsFunc(said, func(s string) bool { return strings.Contains(s, "secret") }) {
		t.Errorf("a secret was shown: %q", said)
	}
}

func FuzzContentRange(f *testing.F) {
	f.Add("bytes 0-9/10", uint32(5), uint32(7))
	f.Fuzz(func(t *testing.T, value string, first, size uint32) {
		if first, size := parseContentRange(value); first < unknown || size < unknown {
			t.Errorf("%q gives %d and %d", value, first, size)
		}
		if a, b := parseContentRange(fmt.Sprintf("bytes %d-9/%d", first, size)); a != int64(first) || b != int64(size) {
			t.Errorf("%d and %d became %d and %d", first, size, a, b)
		}
	})
}
