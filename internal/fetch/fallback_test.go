package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
)

// These tests run in simulated time. A plain download of their file takes 40 s.
const (
	linkRate  = 250_000
	fileSize  = 40 * linkRate
	plainTime = 40 * time.Second
)

// badRanges returns ways in which a server treats a range that starts at an offset.
func badRanges() map[string]func(start int64) origin.Fault {
	return map[string]func(int64) origin.Fault{
		"as by squid": func(start int64) origin.Fault {
			return origin.Fault{Delay: time.Duration(start/linkRate) * time.Second}
		},
		"silent":      func(int64) origin.Fault { return origin.Fault{Mishap: origin.Stall} },
		"unavailable": func(int64) origin.Fault { return origin.Fault{Status: http.StatusServiceUnavailable} },
		"forbidden":   func(int64) origin.Fault { return origin.Fault{Status: http.StatusForbidden} },
		"throttled":   func(int64) origin.Fault { return origin.Fault{Rate: 1000} },
	}
}

// withRanges runs a test on a file whose server treats ranges in one way, and plain requests in another.
func withRanges(t *testing.T, opts Options, ranged func(start int64) origin.Fault, plain func() origin.Fault,
	test func(*File, *origin.Server)) {
	t.Helper()
	config := origin.Config{Content: largeContent()[:fileSize], TotalRate: linkRate, Delay: 20 * time.Millisecond}
	config.Fault = func(_ int, r *http.Request) origin.Fault {
		var start int64
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &start); err == nil {
			return ranged(start)
		} else if plain != nil {
			return plain()
		}
		return origin.Fault{}
	}
	simulate(t, config, func(_ *testing.T, server *origin.Server, simulated Options) {
		opts.HTTPClient = simulated.HTTPClient
		u, _ := url.Parse(server.URL) // it is the test server's own
		test(NewClient(opts).File(u), server)
		time.Sleep(time.Minute) // for the server's last steps
	})
}

// readAndCompare reads all of in, which must give these ranges, and returns how long that took.
func readAndCompare(t *testing.T, why string, in io.ReadCloser, ranges ...Range) time.Duration {
	t.Helper()
	defer in.Close()
	var want []byte
	for _, r := range ranges {
		want = append(want, largeContent()[r.Start:r.End]...)
	}
	start := time.Now()
	if got, err := io.ReadAll(in); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s: got %d of %d bytes: %v", why, len(got), len(want), err)
	}
	return time.Since(start)
}

func TestBadRangesGiveWayToAPlainDownloadWithinSeconds(t *testing.T) {
	t.Parallel()
	ranges := []Range{{Start: 20 * linkRate, End: 28 * linkRate}, {Start: 32 * linkRate, End: fileSize}}
	for why, ranged := range badRanges() {
		for kind, read := range map[string]func(*File) time.Duration{
			"an index": func(f *File) time.Duration {
				return readAndCompare(t, why, f.Ranges(context.Background(), ranges), ranges...)
			},
			"a resume": func(f *File) time.Duration {
				return readAndCompare(t, why, f.OpenAt(context.Background(), 25*linkRate),
					Range{Start: 25 * linkRate, End: fileSize})
			},
		} {
			withRanges(t, Options{}, ranged, nil, func(f *File, _ *origin.Server) {
				if took := read(f); took > plainTime+10*time.Second {
					t.Errorf("%s, %s: took %s", kind, why, took)
				}
			})
		}
	}
}

func TestACutDownloadGoesOnBehindSquid(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	cutTwice := func() origin.Fault {
		if n := requests.Add(1); n == 1 || n == 3 { // the second is the watch's
			return origin.Fault{Mishap: origin.Short, After: 35*linkRate + n}
		}
		return origin.Fault{}
	}
	withRanges(t, Options{}, badRanges()["as by squid"], cutTwice, func(f *File, _ *origin.Server) {
		if took := readAndCompare(t, "cut", f.Open(context.Background()),
			Range{End: fileSize}); took > 3*plainTime+20*time.Second {
			t.Errorf("took %s", took)
		}
	})
}

func TestRangesInAnyOrderComeFromAPlainDownload(t *testing.T) {
	t.Parallel()
	ranges := []Range{{Start: 2 * linkRate, End: 3 * linkRate}, {Start: 2.5 * linkRate, End: 2.6 * linkRate},
		{Start: 10, End: 20}}
	withRanges(t, Options{Retries: -1}, badRanges()["unavailable"], nil, func(f *File, _ *origin.Server) {
		readAndCompare(t, "backwards", f.Ranges(context.Background(), ranges), ranges...)
	})
}

func TestAQueueAndAProbeFailWithinSecondsWhereOnlyPlainRequestsAreAnswered(t *testing.T) {
	t.Parallel()
	for _, opts := range []Options{{}, {Retries: -1, StallTimeout: time.Second}} {
		for _, why := range []string{"as by squid", "silent", "unavailable"} {
			withRanges(t, opts, badRanges()[why], nil, func(f *File, _ *origin.Server) {
				start := time.Now()
				queue := f.Queue(context.Background(), Range{Start: fileSize - 8, End: fileSize})
				defer queue.Close()
				if _, err := io.ReadAll(queue); !errors.Is(err, ErrNoRanges) || errors.Is(err, ErrGaveUp) ||
					time.Since(start) > 8*time.Second {
					t.Errorf("%s: got %v after %s", why, err, time.Since(start))
				}
				if probe, err := f.Probe(context.Background()); err != nil ||
					probe.HasRanges != (why == "as by squid") || probe.Size != fileSize {
					t.Errorf("%s: got %+v, %v", why, probe, err)
				}
			})
		}
	}
}

func TestAThrottledQueueFails(t *testing.T) {
	t.Parallel()
	withRanges(t, Options{}, badRanges()["throttled"], nil, func(f *File, _ *origin.Server) {
		start := time.Now()
		queue := f.Queue(context.Background(), Range{End: linkRate})
		defer queue.Close()
		if _, err := io.ReadAll(queue); !errors.Is(err, ErrNoRanges) || time.Since(start) > 10*time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}

func TestGoodRangesDoNotGiveWay(t *testing.T) {
	t.Parallel()
	ranges := []Range{{Start: 10 * linkRate, End: 25 * linkRate}, {Start: 30 * linkRate, End: fileSize}}
	for _, trouble := range []origin.Fault{{}, {Status: http.StatusBadGateway}, {Mishap: origin.Stall}} {
		for _, lasts := range []time.Duration{3 * time.Second, 8 * time.Second, 21 * time.Second} {
			var start time.Time
			outage := func() origin.Fault {
				if time.Since(start) < lasts {
					return trouble
				}
				return origin.Fault{}
			}
			withRanges(t, Options{}, func(int64) origin.Fault { return outage() }, outage,
				func(f *File, server *origin.Server) {
					if _, err := f.Probe(context.Background()); err != nil {
						t.Error(err)
					}
					start = time.Now()
					readAndCompare(t, "an outage", f.Ranges(context.Background(), ranges), ranges...)
					if sent := server.Sent.Load(); sent > 1.03*25*linkRate {
						t.Errorf("%+v for %s: %d bytes were sent", trouble, lasts, sent)
					}
				})
		}
	}
}

func TestNoPlainRequestIsMadeDuringRetryAfter(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	busyOnce := func(int64) origin.Fault {
		if requests.Add(1) == 1 {
			return origin.Fault{Status: http.StatusTooManyRequests, RetryAfter: "60"}
		}
		return origin.Fault{}
	}
	withRanges(t, Options{}, busyOnce, nil, func(f *File, server *origin.Server) {
		readAndCompare(t, "an index", f.Ranges(context.Background(), []Range{{Start: linkRate, End: 2 * linkRate}}),
			Range{Start: linkRate, End: 2 * linkRate})
		requests.Store(0)
		readAndCompare(t, "a resume", f.OpenAt(context.Background(), fileSize-1000),
			Range{Start: fileSize - 1000, End: fileSize})
		if asked := server.Requests.Load(); asked != 4 {
			t.Errorf("%d requests", asked)
		}
	})
}

func TestSlowRepliesDoNotShrinkTheRanges(t *testing.T) {
	t.Parallel()
	for _, rate := range []float64{2e6, 20e6} {
		size := int64(9 * rate)
		l := link{rates: origin.Rates{Total: rate}, delay: 2 * time.Second, size: size,
			ranges: []Range{{Start: size / 2, End: size}}}
		if tr, whole := l.download(t), 9+l.delay.Seconds(); tr.seconds > 1.1*whole || tr.notes > 0 {
			t.Errorf("at %.0f bytes a second, half of the file took %.1f s, with %d notes", rate, tr.seconds, tr.notes)
		}
	}
}
