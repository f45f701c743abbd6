package main

import (
	"strings"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/prune"
)

func TestProgressFollowsTheLink(t *testing.T) {
	t.Parallel()
	var p progress
	now, at := prune.Progress{Total: 11e9}, time.Now()
	for _, tt := range []struct {
		seconds int
		rate    int64
		want    string
	}{
		{1, 0, "0 B of 11 GB, 0 B/s"},
		{5, 100e6, "500 MB of 11 GB, 100 MB/s, ETA 1m45s"},
		{5, 500e3, "503 MB of 11 GB, 500 kB/s, ETA 5h49m55s"},
		{60, -1, "503 MB, waiting for the network"},
		{1, 3e6, "506 MB of 11 GB, 3.0 MB/s, ETA 58m18s"},
		{4, 1.8e9, "7.7 GB of 11 GB, 1.8 GB/s, ETA 2s"}, // 1.83 s, rounded
	} {
		for range 10 * tt.seconds {
			now.Done, now.IsWaiting, at = now.Done+max(0, tt.rate/10), tt.rate < 0, at.Add(100*time.Millisecond)
			p.add(now, at)
		}
		if got := p.words(39); got != tt.want {
			t.Errorf("got %q, want %q", got, tt.want)
		}
	}
	if bar := p.renderBar(20); !strings.HasPrefix(bar, "  70% [") || len(bar) > 28 {
		t.Errorf("the bar is %q", bar)
	}
}
