package fetch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// hangLimit is far beyond what any of these readings takes. It turns a hang into a failure.
const hangLimit = time.Minute

// smallClient has windows that fill up with a few megabytes.
func smallClient(address string, opts Options) (*Client, *File) {
	c := NewClient(opts)
	c.backoff, c.memory = time.Millisecond, 4*blockSize
	u, _ := url.Parse(address) // it is the test server's own
	return c, c.File(u)
}

func TestTheHeadGetsAConnectionBackFromPartsThatWaitForRoom(t *testing.T) {
	t.Parallel()
	content := sample.Noise(1, 8<<20)
	var server *origin.Server
	var refused atomic.Bool
	server = origin.Start(origin.Config{Content: content, Fault: func(_ int, r *http.Request) origin.Fault {
		if !strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") || !refused.CompareAndSwap(false, true) {
			return origin.Fault{}
		}
		for server.Sent.Load() < 1<<20 && r.Context().Err() == nil { // until the others have taken all room
			time.Sleep(time.Millisecond)
		}
		return origin.Fault{Status: http.StatusServiceUnavailable}
	}})
	defer server.Close()
	client, file := smallClient(server.URL, Options{Connections: 4})
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	defer cancel()
	in := file.Ranges(ctx, []Range{{End: 2 << 20}, {Start: 2 << 20, End: 4 << 20}, {Start: 4 << 20, End: 6 << 20}, {Start: 6 << 20, End: 8 << 20}})
	defer in.Close()
	if got, err := io.ReadAll(in); err != nil || !bytes.Equal(got, content) || !refused.Load() {
		t.Errorf("got %d bytes: %v", len(got), err)
	}
}

// While a host is paused, no request runs whose end could wake the reader.
func TestCancellingWakesAReaderThatNoRequestWould(t *testing.T) {
	t.Parallel()
	simulate(t, origin.Config{Content: []byte("content")}, func(t *testing.T, server *origin.Server, opts Options) {
		client, file := smallClient(server.URL, opts)
		client.hostOf(file.url).pause(time.Hour)
		cause := errors.New("enough")
		for range 100 { // since the outcome depends on which goroutine runs first
			ctx, cancel := context.WithCancelCause(t.Context())
			in := file.Ranges(ctx, []Range{{End: 7}})
			cancel(cause)
			if _, err := io.ReadAll(in); !errors.Is(err, cause) || in.Close() != nil {
				t.Fatalf("got %v", err)
			}
		}
	})
}

func drawFault(t *rapid.T) origin.Fault {
	return rapid.SampledFrom([]origin.Fault{
		{}, {}, {Status: 503}, {Status: 429}, {Status: 500}, {Delay: 30 * time.Millisecond}, {Delay: 30 * time.Millisecond, Status: 503},
		{Mishap: origin.Reset}, {Mishap: origin.Reset, After: 200_000}, {Mishap: origin.Short, After: 1}, {Mishap: origin.Stall, After: 150_000},
	}).Draw(t, "fault")
}

func TestEveryReadingEnds(t *testing.T) {
	t.Parallel()
	content := sample.Noise(1, 6<<20)
	rapid.Check(t, func(t *rapid.T) {
		faults := rapid.SliceOfN(rapid.Custom(drawFault), 0, 12).Draw(t, "faults")
		server := origin.Start(origin.Config{Content: content, Fault: firstRequests(faults...)})
		defer server.Close()
		client, file := smallClient(server.URL, Options{Retries: 20, StallTimeout: 100 * time.Millisecond,
			Connections: rapid.IntRange(1, 6).Draw(t, "connections")})
		defer client.Close()
		ctx, cancel := context.WithTimeout(context.Background(), hangLimit)
		defer cancel()

		var ranges []Range
		var want []byte
		size, gap := rapid.Int64Range(100_000, 3<<20).Draw(t, "size"), rapid.Int64Range(0, 500_000).Draw(t, "gap")
		for at := int64(0); at+size <= int64(len(content)); at += size + gap {
			ranges, want = append(ranges, Range{Start: at, End: at + size}), append(want, content[at:at+size]...)
		}
		var in io.ReadCloser
		switch rapid.SampledFrom([]string{"whole", "ranges", "beside an unread one"}).Draw(t, "reading") {
		case "whole":
			in, want = file.Open(ctx), content
		case "beside an unread one":
			defer file.Ranges(ctx, ranges).Close()
			fallthrough
		default:
			in = file.Ranges(ctx, ranges)
		}
		defer in.Close()
		if got, err := io.ReadAll(in); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %d of %d bytes: %v", len(got), len(want), err)
		}
	})
}
