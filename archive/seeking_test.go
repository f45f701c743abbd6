package archive

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// simulatedTime returns how long a reading takes on a link, with no time for decoding. It does
// not depend on the machine, since no real time passes.
func simulatedTime(t *testing.T, link origin.Config, connections int, seeks bool) (seconds float64) {
	synctest.Test(t, func(t *testing.T) {
		server, client := origin.StartInMemory(link)
		defer server.Close()
		defer client.CloseIdleConnections()
		source := must(OpenURL(server.URL, URLOptions{HTTPClient: client, Connections: connections}))
		start := time.Now()
		want := func(info Info) (bool, error) { return strings.HasPrefix(info.Name, "kept"), nil }
		for _, err := range must(NewReader(t.Context(), source, ReadOptions{Seek: seeks, Want: want, Threads: 2})).All() {
			if err != nil {
				t.Fatal(err)
			}
		}
		seconds = time.Since(start).Seconds()
	})
	return seconds
}

// withDroppedFiles returns a tarball in which small kept files lie between dropped ones of about a size.
func withDroppedFiles(total, size int) []byte {
	noise := sample.Noise(1, 2*size)
	var entries []sample.Entry
	for i := range total / size {
		entries = append(entries, sample.Entry{Name: fmt.Sprint("dropped", i), Data: noise[:size*(7+i*3%7)/10]}, sample.Entry{Name: fmt.Sprint("kept", i), Data: noise[:100_000]})
	}
	return sample.StoredGzip(sample.Tar(entries...))
}

func TestSeekingNeverLoses(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it reads some gigabytes")
	}
	const ms = time.Millisecond
	missEvery := func(n int) func(int, *http.Request) origin.Fault {
		return func(request int, _ *http.Request) origin.Fault {
			return map[bool]origin.Fault{true: {Delay: 150 * ms}}[request*7%n == 3%n]
		}
	}
	tarballs := map[int][]byte{}
	for _, size := range []int{1, 4, 24} {
		tarballs[size] = withDroppedFiles(170<<20, size<<20)
	}
	for name, tt := range map[string]struct {
		link        origin.Config
		connections int
		winsFrom    int // MiB a file, from which it must be clearly faster
	}{
		"near and slow":    {origin.Config{TotalRate: 10e6, Delay: 30 * ms}, 0, 4},
		"far":              {origin.Config{TotalRate: 50e6, Delay: 150 * ms}, 0, 99},
		"often not cached": {origin.Config{TotalRate: 30e6, Delay: 5 * ms, Fault: missEvery(3)}, 0, 24},
		"slow connections": {origin.Config{ConnRate: 2e6, Delay: 50 * ms}, 0, 24},
		"one connection":   {origin.Config{TotalRate: 20e6, Delay: 50 * ms}, 1, 99},
	} {
		tt.link.Content = tarballs[1]
		plainRate := float64(len(tt.link.Content)) / simulatedTime(t, tt.link, tt.connections, false)
		for size, tarball := range tarballs {
			tt.link.Content = tarball
			ratio := simulatedTime(t, tt.link, tt.connections, true) * plainRate / float64(len(tarball))
			if ratio > 1.1 || size >= tt.winsFrom && ratio > 0.8 {
				t.Errorf("%s, with files of %d MiB: seeking takes %.2f times as long", name, size, ratio)
			}
		}
	}
}

// An unconfirmed source cannot show that its ranges were of one version.
type unconfirmed struct{ RangeSource }

var errUnconfirmed = errors.New("it is not confirmed")

func (unconfirmed) Confirm(context.Context) error { return errUnconfirmed }

func TestASeekingReadingEndsInConfirm(t *testing.T) {
	t.Parallel()
	_, source := saved(t, withDroppedFiles(12<<20, 4<<20))
	reader := must(NewReader(t.Context(), unconfirmed{source.(RangeSource)}, ReadOptions{Seek: true, Want: func(Info) (bool, error) { return false, nil }}))
	var last error
	for _, err := range reader.All() {
		last = err
	}
	if !errors.Is(last, errUnconfirmed) || !reader.Summary().HasSkipped {
		t.Errorf("it ends in %v, with %+v", last, reader.Summary())
	}
}
