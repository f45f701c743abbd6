package update

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// decide makes the plan for a directory, as package prune does.
func decide(t *testing.T, path string, given Options, mode Mode) (*stage.State, Plan) {
	t.Helper()
	dir, err := stage.Inspect(path)
	must(t, err)
	r, err := Resolve(dir, given, mode)
	must(t, err)
	ignore := func(string) {}
	job, err := pipeline.NewJob(t.Context(), r.Settings, pipeline.Environment{
		Destination: pipeline.Destination{Directory: path},
		Events: pipeline.Events{
			Note: ignore, Warn: ignore, Decided: func(plan.Decision) {}, Progress: func(archive.Progress) {},
			Restarted: func() {},
		},
	})
	must(t, err)
	p, err := Decide(t.Context(), dir, r, job)
	must(t, err)
	t.Cleanup(p.Close)
	return dir, p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A mirror serves the multiarch tarball of 10.1.0, and perhaps the same as 10.2.0.
type mirror struct {
	requests atomic.Int64
	hasNewer atomic.Bool
	tarball  []byte
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.requests.Add(1)
	if r.URL.Path != "/" {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(m.tarball))
		return
	}
	fmt.Fprintln(w, "therock-dist-linux-multiarch-10.1.0.tar.gz")
	if m.hasNewer.Load() {
		fmt.Fprintln(w, "therock-dist-linux-multiarch-10.2.0.tar.gz")
	}
}

func TestDecide(t *testing.T) {
	t.Parallel()
	tarball := sample.Gzip(sample.Tar(
		sample.Kernel("gfx1151"), sample.Kernel("gfx1201"), sample.Kernel("gfx942"), sample.File("lib/a", "a")))
	targets := func(list string) Options { return Options{Settings: pipeline.Settings{Targets: []string{list}}} }
	remove := func(name string) func(string, *mirror) error {
		return func(dir string, _ *mirror) error { return os.RemoveAll(filepath.Join(dir, name)) }
	}
	publish := func(_ string, m *mirror) error {
		m.hasNewer.Store(true)
		return nil
	}

	for _, tt := range []struct {
		why    string
		before func(dir string, m *mirror) error
		mode   Mode
		given  Options
		want   string
	}{
		{why: "nothing to do", mode: Install, want: "up to date, offline"},
		{why: "install ignores a newer release", before: publish, mode: Install, want: "up to date, offline"},
		{why: "upgrade asks", mode: Upgrade, want: "up to date"},
		{why: "and moves on", before: publish, mode: Upgrade, want: "10.2.0 by the install's index"},
		{
			why: "fewer targets", mode: Install, given: targets("gfx1151"),
			want: "10.1.0 by the install's index, offline",
		},
		{why: "another target", mode: Install, given: targets("gfx942"), want: "10.1.0 by the install's index"},
		{
			why: "a lost file", before: remove("lib/a"), mode: Install,
			want: "10.1.0 by the install's index, these are repaired: lib/a",
		},
		{
			why: "a lost index", before: remove(receipt.IndexesPath), mode: Install, given: targets("gfx1151"),
			want: "10.1.0 whole",
		},
	} {
		m, path := &mirror{tarball: tarball}, filepath.Join(t.TempDir(), "rocm")
		server := httptest.NewServer(m)
		t.Cleanup(server.Close)
		first := targets("gfx1151,gfx1201")
		first.Mirror, first.Platform = server.URL, "linux"
		dir, p := decide(t, path, first, Install)
		_, err := Apply(t.Context(), dir, p, stage.Options{Note: p.Job.Note, Warn: p.Job.Warn})
		must(t, err)
		if tt.before != nil {
			must(t, tt.before(path, m))
		}

		m.requests.Store(0)
		dir, p = decide(t, path, tt.given, tt.mode)
		got := "up to date"
		if !p.IsUpToDate {
			way, err := p.ways.Best(t.Context())
			must(t, err)
			if got = way.Version + " whole"; way.Stored != nil {
				got = way.Version + " by " + way.Stored.Description
			}
		}
		if p.FilesReason != "" {
			got += ", " + p.FilesReason
		}
		if m.requests.Load() == 0 {
			got += ", offline"
		}
		if got != tt.want || dir.HasWorkspace() {
			t.Errorf("%s: got %q, want %q; it has written: %v", tt.why, got, tt.want, dir.HasWorkspace())
		}
	}
}
