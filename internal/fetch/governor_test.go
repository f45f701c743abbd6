package fetch

import (
	"context"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// These tests run in simulated time, so their figures do not depend on the machine.

var largeContent = sync.OnceValue(func() []byte { return slices.Repeat(sample.Noise(1, 1<<20+1), 200) })

// A link is a simulated way to a server.
type link struct {
	rates origin.Rates
	delay time.Duration
	size  int64 // of the file

	changeAt time.Duration // when the rates change; zero means never
	later    origin.Rates
	fault    func(elapsed time.Duration) origin.Fault // may be nil
	ranges   []Range                                  // to read instead of the whole file
}

// A transfer is what a download has taken.
type transfer struct {
	seconds   float64
	sent      int64
	active    []int64 // replies that were under way, ten times a second
	mostAhead int64   // the most bytes that had arrived and were not yet read
	waited    bool    // it has said that it waits for the network
	notes     int
}

// usualConnections returns the median of the last half of the samples.
func (tr transfer) usualConnections() int64 {
	late := slices.Sorted(slices.Values(tr.active[len(tr.active)/2:]))
	return late[len(late)/2]
}

func (l link) download(t *testing.T) (tr transfer) {
	t.Helper()
	content := largeContent()[:l.size]
	var start time.Time
	config := origin.Config{Content: content, ConnRate: l.rates.Conn, TotalRate: l.rates.Total, Delay: l.delay}
	if l.fault != nil {
		config.Fault = func(int, *http.Request) origin.Fault { return l.fault(time.Since(start)) }
	}
	simulate(t, config, func(t *testing.T, server *origin.Server, opts Options) {
		ctx, cancel := context.WithCancel(t.Context())
		start, opts.OnNote = time.Now(), func(string) { tr.notes++ }
		client := NewClient(opts)
		u, _ := url.Parse(server.URL) // it is the test server's own
		in, want := client.File(u).Open(ctx), crc32.ChecksumIEEE(content)
		if l.ranges != nil {
			in, want = client.File(u).Ranges(ctx, l.ranges), 0
			for _, r := range l.ranges {
				want = crc32.Update(want, crc32.IEEETable, content[r.Start:r.End])
			}
		}
		var watching sync.WaitGroup
		watching.Go(func() {
			for sleep(ctx, 100*time.Millisecond) == nil {
				_, isWaiting := client.Arrived()
				tr.active, tr.waited = append(tr.active, server.Active.Load()), tr.waited || isWaiting
				if l.changeAt > 0 && time.Since(start) >= l.changeAt {
					server.SetRates(l.later)
				}
			}
		})
		sum, read, buffer := uint32(0), int64(0), make([]byte, 1<<20)
		var err error
		for err == nil {
			var n int
			n, err = in.Read(buffer)
			sum, read = crc32.Update(sum, crc32.IEEETable, buffer[:n]), read+int64(n)
			arrived, _ := client.Arrived()
			tr.mostAhead = max(tr.mostAhead, arrived-read)
		}
		tr.seconds = time.Since(start).Seconds()
		_ = in.Close() // it cannot fail
		client.Close()
		cancel()
		watching.Wait()
		time.Sleep(time.Minute) // for the server's last steps
		tr.sent = server.Sent.Load()
		if arrived, _ := client.Arrived(); err != io.EOF || sum != want || arrived != read {
			t.Errorf("%d bytes were read and %d have arrived: %v", read, arrived, err)
		}
	})
	return tr
}

func drawRate(t *rapid.T, label string) float64 {
	return 1e6 * rapid.SampledFrom([]float64{3, 0.5, 1, 10, 30, 100, 500}).Draw(t, label)
}

func drawDelay(t *rapid.T) time.Duration {
	return time.Millisecond * time.Duration(rapid.SampledFrom([]int{30, 0, 5, 100, 300}).Draw(t, "delay"))
}

// sizeFor returns as many bytes as a rate carries in some seconds, as far as the content has them.
func sizeFor(rate, seconds float64) int64 { return min(int64(rate*seconds), 120<<20) }

func TestASharedLinkIsUsedAsByOneConnection(t *testing.T) {
	t.Parallel()
	for _, rate := range oracle.Sweep([]float64{0.5e6, 1e6, 3e6, 10e6, 100e6}) {
		for _, delay := range []time.Duration{0, 30 * time.Millisecond, 300 * time.Millisecond} {
			l := link{rates: origin.Rates{Total: rate}, delay: delay, size: sizeFor(rate, 20)}
			tr := l.download(t)
			alone := float64(l.size)/rate + delay.Seconds()
			if tr.seconds > 1.03*alone || float64(tr.sent) > 1.01*float64(l.size) || slices.Max(tr.active) > 2 || float64(tr.mostAhead) > rate {
				t.Errorf("%+v: %.2f s against %.2f, %d bytes, %d connections, %d bytes ahead", l, tr.seconds, alone, tr.sent, slices.Max(tr.active), tr.mostAhead)
			}
		}
	}
}

func TestAnyLinkGetsTheConnectionsThatHelp(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		l := link{rates: origin.Rates{Conn: drawRate(r, "a connection"), Total: drawRate(r, "all")}, delay: drawDelay(r)}
		best := min(l.rates.Total, DefaultConnections*l.rates.Conn)
		l.size = sizeFor(best, 15)
		tr := l.download(t)
		// Each doubling takes a few round trips.
		rampUp, alone := 1+16*l.delay.Seconds(), float64(l.size)/min(l.rates.Conn, best)+l.delay.Seconds()
		needed := int64(best/l.rates.Conn) + 1
		switch {
		case tr.seconds > 1.3*float64(l.size)/best+rampUp, tr.seconds > 1.03*alone+2*l.delay.Seconds():
			r.Fatalf("%.2f s, where the link allows %.2f and one connection takes %.2f", tr.seconds, float64(l.size)/best, alone)
		case tr.seconds > 2*rampUp && tr.usualConnections() > 3*needed+1:
			r.Fatalf("the connections were %v, where %d fill the link", tr.active, needed)
		case float64(tr.mostAhead) > 2.5*best: // about two seconds, and a little more during a trial that gains nothing
			r.Fatalf("%d bytes were out of order", tr.mostAhead)
		}
	})
}

func TestTheNumberOfConnectionsFollowsTheLink(t *testing.T) {
	t.Parallel()
	capped, shared := origin.Rates{Conn: 0.3e6}, origin.Rates{Total: 1e6}
	for why, tt := range map[string]struct {
		link        link
		least, most int64
	}{
		"a shared line takes over": {link{rates: capped, later: shared, size: 70e6}, 1, 4},
		"a cap takes over":         {link{rates: shared, later: capped, size: 70e6}, 12, 20},
		"the line gets slower":     {link{rates: origin.Rates{Total: 3e6}, later: shared, size: 60e6}, 1, 1},
		"a cap is found later":     {link{rates: shared, later: origin.Rates{Conn: 1e6}, size: 200e6}, 1, 20},
	} {
		tt.link.changeAt, tt.link.delay = 8*time.Second, 30*time.Millisecond
		tr := tt.link.download(t)
		if usual := tr.usualConnections(); usual < tt.least || usual > tt.most || float64(tr.sent) > 1.05*float64(tt.link.size) || tr.seconds > 140 {
			t.Errorf("%s: %d bytes in %.0f s, mostly on %d connections", why, tr.sent, tr.seconds, usual)
		}
	}
}

func TestSmallRangesOnADistantServerOverlap(t *testing.T) {
	t.Parallel()
	for rate, most := range map[float64]int64{1e6: 4, 30e6: 16} {
		l := link{rates: origin.Rates{Total: rate}, delay: 50 * time.Millisecond, size: sizeFor(rate, 20)}
		for at := int64(0); at+150_000 < l.size; at += 300_000 {
			l.ranges = append(l.ranges, Range{Start: at, End: at + 150_000})
		}
		tr := l.download(t)
		if best := float64(tr.sent) / rate; tr.seconds > 1.1*best+0.5 || tr.usualConnections() > most {
			t.Errorf("at %.0f bytes a second: %.2f s against %.2f, on %v connections", rate, tr.seconds, best, tr.active)
		}
	}
}

func TestCutsAndOutagesAreSummedUp(t *testing.T) {
	t.Parallel()
	for _, rates := range []origin.Rates{{Total: 2e6}, {Conn: 0.2e6}} {
		l := link{rates: rates, delay: 20 * time.Millisecond, size: 40e6, fault: func(elapsed time.Duration) origin.Fault {
			if elapsed > 5*time.Second && elapsed < 35*time.Second {
				return origin.Fault{Status: http.StatusBadGateway}
			}
			return origin.Fault{Mishap: origin.Reset, After: 500_000}
		}}
		if tr := l.download(t); !tr.waited || tr.notes > 4 || tr.seconds > 75 || float64(tr.sent) > 1.1*float64(l.size) {
			t.Errorf("%+v: %d bytes in %.0f s, with %d notes; it has said that it waits: %v", rates, tr.sent, tr.seconds, tr.notes, tr.waited)
		}
	}
}

func TestTheFirstConnectionIsTheWayBack(t *testing.T) {
	t.Parallel()
	for _, fault := range oracle.Sweep([]origin.Fault{{Status: 403}, {Status: 503}, {Rate: 2000}, {Mishap: origin.Stall}, {IgnoreRange: true}}) {
		l := link{rates: origin.Rates{Conn: 2e6}, delay: 20 * time.Millisecond, size: 100e6, fault: func(elapsed time.Duration) origin.Fault {
			return map[bool]origin.Fault{true: fault}[elapsed > 2*time.Second]
		}}
		if tr, alone := l.download(t), float64(l.size)/l.rates.Conn; tr.seconds > alone+8 {
			t.Errorf("%+v: %.0f s, where one connection takes %.0f", fault, tr.seconds, alone)
		}
	}
}

func TestRangesThatAreRefusedAreTakenFromTheWholeFile(t *testing.T) {
	t.Parallel()
	for refusals, wantsWhole := range map[int]bool{1: false, 2: false, 1000: true} {
		content, refused := largeContent()[:20e6], 0
		simulate(t, origin.Config{Content: content, Fault: func(_ int, r *http.Request) origin.Fault {
			if r.Header.Get("Range") == "bytes=19000000-19999999" && refused < refusals {
				refused++
				return origin.Fault{Status: http.StatusForbidden}
			}
			return origin.Fault{}
		}}, func(t *testing.T, server *origin.Server, opts Options) {
			u, _ := url.Parse(server.URL) // it is the test server's own
			opts.Connections = 1
			in := NewClient(opts).File(u).Ranges(t.Context(), []Range{{Start: 5e6, End: 6e6}, {Start: 19e6, End: 20e6}})
			defer in.Close()
			got, err := io.ReadAll(in)
			if err != nil || !slices.Equal(got, slices.Concat(content[5e6:6e6], content[19e6:])) || (server.Sent.Load() > 3e6) != wantsWhole {
				t.Errorf("with %d refusals: %d bytes for %d sent: %v", refusals, len(got), server.Sent.Load(), err)
			}
		})
	}
}
