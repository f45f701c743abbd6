package main

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/prune"
)

func TestARateIsReadAsCurlDoes(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]int64{"500": 500, "100k": 100 << 10, "5M": 5 << 20, " 1.5m ": 3 << 19, "1G": 1 << 30, "12MB/s": 12e6, "2 MiB": 2 << 20, "0": 0, "fast": -1, "1,5M": -1} {
		got := int64(-1)
		if err := byteRate(&got).Set(typed); got != want || (err != nil) != (want < 0) {
			t.Errorf("%q gives %d, %v", typed, got, err)
		}
	}
}

func TestDurations(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]time.Duration{"7d": 168 * time.Hour, " 1.5 D ": 36 * time.Hour, "1h30m": 90 * time.Minute, "7": 0, "-1d": 0, "999999d": 0} {
		var got time.Duration
		if err := duration(&got).Set(typed); (err != nil) != (want == 0) || err == nil && got != want {
			t.Errorf("%q: got %v, %v", typed, got, err)
		}
	}
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{"7d", "2GiB", "Name: value", "sha256:" + strings.Repeat("aB", 32) + "  file"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		o := prune.Options{Input: strings.NewReader(""), DryRun: true, SHA256: typed}
		if duration(&o.StallTimeout).Set(typed) == nil && o.StallTimeout <= 0 || byteSize(&o.MaxSize).Set(typed) == nil && o.MaxSize <= 0 {
			t.Errorf("%q is accepted as %v and %d", typed, o.StallTimeout, o.MaxSize)
		}
		o.Header, _ = parseHeaders([]string{typed})
		if _, err := prune.Run(context.Background(), o); !errors.Is(err, prune.ErrUsage) && !strings.Contains(err.Error(), "is empty") {
			t.Errorf("%q: %v", typed, err)
		}
	})
}
