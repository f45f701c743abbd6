package pipeline

import (
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

func TestShortcutsAreSuggestedAfterASlowDownload(t *testing.T) {
	t.Parallel()
	const size = 8 << 20
	packed := sample.FastGzip(
		sample.Tar(
			sample.Entry{Name: "dense", Data: sample.Noise(1, size)},
			sample.Entry{Name: "text", Data: sample.Words(1, size)},
			sample.File("last", ""),
		),
	)
	server := origin.Start(origin.Config{Content: packed})
	defer server.Close()
	remote, err := archive.OpenURL(server.URL, archive.URLOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer remote.Close()
	reader, err := archive.NewReader(
		t.Context(),
		remote,
		archive.ReadOptions{Want: func(archive.Info) (bool, error) { return false, nil }},
	)
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range reader.All() {
		t.Fatal(err)
	}
	read := reader.Summary()
	if read.Skippable < size*8/10 || read.Skippable > size {
		t.Errorf("%d bytes are said to be skippable", read.Skippable)
	}
	shelf, _ := source.ParsePlace("shelf/")
	for _, tt := range []struct {
		scale int64
		took  time.Duration
		opts  source.Options
		want  bool
	}{
		{1000, time.Hour, source.Options{}, true}, {1000, time.Second, source.Options{}, false},
		{100, time.Hour, source.Options{}, false},
		{1000, time.Hour, source.Options{Seek: true}, false}, {1000, time.Hour, source.Options{Index: shelf}, false},
	} {
		if got := isWorthAShortcut(
			tt.opts,
			archive.Summary{BytesRead: tt.scale * read.BytesRead, Skippable: tt.scale * read.Skippable},
			tt.took,
		); got != tt.want {
			t.Errorf("%+v: got %v", tt, got)
		}
	}
}
