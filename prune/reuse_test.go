package prune_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/bundle"
)

const fileSize = 600_000

// numberedRelease has shared files and kernels of three targets. From one number to the next,
// one file changes, one moves, one changes its mode, and two are linked or not. With every
// second number, all change their time.
func numberedRelease(number int) []byte {
	const wrapper = "./"
	noise := func(seed int) []byte { return sample.Noise(uint64(seed), fileSize) }
	files := []sample.Entry{
		{Name: "lib/same", Data: noise(1)}, {Name: "lib/changes", Data: noise(100 + number)},
		{Name: fmt.Sprintf("lib/moves%d/f", number), Data: noise(2)}, {Name: "lib/mode", Data: noise(3), Mode: 0o700 + 0o50*int64(number%2)},
		{Name: "lib/empty"}, {Name: "lib/soft", Symlink: "same"}, {Name: "include/header.h", Data: noise(4)}, {Name: "lib/first", Data: noise(5)},
		[]sample.Entry{{Name: "lib/second", HardLink: wrapper + "lib/first"}, {Name: "lib/second", Data: noise(5)}}[number%2],
	}
	for i, target := range []string{"gfx942", "gfx1151", "gfx1201"} {
		files = append(files, sample.Kernel(target), sample.Entry{Name: "lib/rocblas/library/K_" + target + ".co", Data: noise(10 + i)})
	}
	files = append(files, sample.Entry{Name: "lib/the-rescued", HardLink: wrapper + "lib/rocblas/library/K_gfx942.co"})
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, e := range sample.WithDirectories(wrapper, files) {
		h := e.Header()
		h.ModTime = h.ModTime.Add(time.Duration(number/2) * time.Hour)
		_ = w.WriteHeader(h) // a fault would show in the tests
		_, _ = w.Write(e.Data)
	}
	_ = w.Close()
	return sample.FastGzip(packed.Bytes())
}

// damage changes a byte of a file, and leaves its size and time. A missing file is damaged enough.
func damage(t failer, path string) {
	t.Helper()
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	content := load(t, path)
	content[len(content)/2]++
	check(t, errors.Join(os.WriteFile(path, content, 0), os.Chtimes(path, time.Time{}, info.ModTime())))
}

func TestAChangeCostsWhatChanges(t *testing.T) {
	t.Parallel()
	m, dir := startMirror(t), t.TempDir()
	m.publish("10.0.0", numberedRelease(0))
	m.publish("10.2.0", numberedRelease(2))
	m.files.Store(tarballName("gfx120X-all", "10.0.0"), smallRelease("a=1")) // which would cost more, with no index
	mustRun(t, nil, m.options("10.0.0", dir))
	same := filepath.Join(dir, "lib/same")
	before, err := os.Stat(same)
	check(t, err)
	const all = 10 // and the one that a hard link needs again
	for _, step := range []struct {
		why    string
		change func(*prune.UpgradeOptions)
		files  int64
	}{
		{"a second GPU", func(o *prune.UpgradeOptions) { o.AddTargets = []string{"gfx1201"} }, 1},
		{"dropping one", func(o *prune.UpgradeOptions) { o.Targets = []string{"gfx1201"} }, 0},
		{"mending", func(*prune.UpgradeOptions) { damage(t, filepath.Join(dir, "lib/changes")) }, 1},
		{"a release without an index", func(o *prune.UpgradeOptions) { o.Source = "10.2.0" }, all},
		{"going back", func(o *prune.UpgradeOptions) { o.Source = "10.0.0" }, 1},
		{"and forth", func(o *prune.UpgradeOptions) { o.Source = "10.2.0" }, 1},
	} {
		opts := prune.UpgradeOptions{Options: prune.Options{Directory: dir, DryRun: true}}
		step.change(&opts)
		m.sent.Store(0)
		estimate := upgrade(t, dir, func(o *prune.UpgradeOptions) { *o = opts })
		if estimate.UpToDate || m.sent.Load() > 100 || (estimate.Cost == nil) != (step.files == all) {
			t.Errorf("%s: the dry run fetched %d bytes, and gave %+v", step.why, m.sent.Load(), estimate)
		}
		opts.DryRun = false
		report := upgrade(t, dir, func(o *prune.UpgradeOptions) { *o = opts })
		if sent := m.sent.Load(); sent < step.files*fileSize || sent > step.files*fileSize*11/10+150_000 {
			t.Errorf("%s: fetched %d bytes", step.why, sent)
		}
		if cost := estimate.Cost; cost != nil && (*cost != *report.Cost || cost.Fetch != report.InputBytes || report.ReusedBytes != cost.Reuse+fileSize || cost.Reuse < 4*fileSize) {
			t.Errorf("%s: the estimate is %+v, and the run %+v", step.why, cost, report)
		}
		after, err := os.Stat(same)
		check(t, err)
		if os.SameFile(before, after) != (step.files < all) {
			t.Errorf("%s: a file that could stay was written again, or the reverse", step.why)
		}
		before = after
	}
	if indexes, _ := filepath.Glob(filepath.Join(dir, ".rocm-prune/indexes/*")); len(indexes) != 2 {
		t.Errorf("the indexes are %q", indexes)
	}
}

func TestAFileThatChangesWhileItIsReusedStopsTheRun(t *testing.T) {
	t.Parallel()
	m := startMirror(t)
	m.publish("10.0.0", numberedRelease(0))
	for _, prefix := range []string{"", "opt"} { // in place, and as a copy
		opts := m.options("stable", t.TempDir())
		mustRun(t, nil, opts)
		opts.Targets, opts.Prefix = []string{"gfx1201"}, prefix
		opts.OnMessage = func(m prune.Message) {
			if strings.Contains(m.Text, "to reuse") {
				damage(t, filepath.Join(opts.Directory, "lib/same"))
			}
		}
		_, _, err := run(nil, opts)
		wantError(t, err, "was changed during the run")
	}
}

func TestAnIndexThatMisleadsCostsOnlyTime(t *testing.T) {
	t.Parallel()
	m, dir := startMirror(t), t.TempDir()
	members := func(content string) []byte {
		plain := withKernel(sample.Entry{Name: "lib/pad", Data: sample.Noise(1, 200_000)}, sample.File("lib/a", content), sample.Entry{Name: "lib/b", Data: sample.Noise(1, 300_000)})
		return append(sample.StoredGzip(plain[:250_000]), sample.StoredGzip(plain[250_000:])...)
	}
	opts := prune.Options{Source: m.URL + "/" + tarballName("multiarch", "10.0.0"), Directory: dir}
	for _, content := range []string{"1", "2", "1"} { // of one size, and with the same ends
		m.publish("10.0.0", members(content))
		mustRun(t, nil, opts)
		if snapshot(t, dir)["lib/a"] != "="+content {
			t.Errorf("lib/a is not %s", content)
		}
	}
	if _, report := mustRun(t, nil, opts); report.ReusedBytes == 0 {
		t.Error("the same ETag does not prove a file of several members")
	}

	// Ranges have a wrong byte, which only the digest of its entry shows.
	good := sample.StoredGzip(withKernel(sample.Entry{Name: "lib/b", Data: sample.Noise(1, 300_000)}))
	bad := slices.Clone(good)
	bad[100_000]++
	server := origin.Start(origin.Config{Content: good, Fault: func(_ int, r *http.Request) origin.Fault {
		return map[bool]origin.Fault{true: {Content: bad}}[r.Header.Get("Range") != ""]
	}})
	defer server.Close()
	said := ""
	opts = prune.Options{Source: server.URL, Directory: t.TempDir(), OnMessage: func(m prune.Message) { said += m.Text }}
	mustRun(t, nil, opts)
	want := snapshot(t, opts.Directory)
	check(t, os.Remove(filepath.Join(opts.Directory, "lib/b")))
	mustRun(t, nil, opts)
	if !strings.Contains(said, "at the entry lib/b; starting again without the install's index") {
		t.Errorf("it said %q", said)
	}
	sameTree(t, snapshot(t, opts.Directory), want)
}

func TestACancelledRunLeavesItsDownloadOnlyIfAsked(t *testing.T) {
	t.Parallel()
	var files []sample.Entry
	for i := range 30 {
		files = append(files, kept(i, sample.Noise(uint64(i), megabyte)))
	}
	source := save(t, sample.StoredGzip(withKernel(files...)))
	for _, keeps := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		opts := prune.Options{Source: source, Targets: []string{"gfx1151"}, Directory: filepath.Join(t.TempDir(), "rocm"), KeepStopped: keeps}
		opts.OnEntry = func(e prune.Entry) {
			if e.Path == kept(20).Name {
				cancel()
			}
		}
		report, err := prune.Run(ctx, opts)
		cancel()
		if !errors.Is(err, context.Canceled) || hasWarning(report, "of the download is kept") != keeps || len(snapshot(t, filepath.Dir(opts.Directory))) > 0 != keeps {
			t.Errorf("keeping %v: %v, with the warnings %q", keeps, err, report.Warnings)
		}
		opts.OnEntry = nil
		if _, report := mustRun(t, nil, opts); (report.InputBytes < 14*megabyte) != keeps || (report.ReusedBytes > 16*megabyte) != keeps {
			t.Errorf("keeping %v: the next run read %d bytes and reused %d", keeps, report.InputBytes, report.ReusedBytes)
		}
	}
}

func TestACancelAfterTheLastByteKeepsTheDownload(t *testing.T) {
	t.Parallel()
	source := save(t, sample.StoredGzip(withKernel(kept(0, sample.Noise(0, 9*megabyte)), kept(1, sample.Noise(1, megabyte)))))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts := prune.Options{Source: source, Targets: []string{"gfx1151"}, Directory: filepath.Join(t.TempDir(), "rocm"), KeepStopped: true, Index: t.TempDir()}
	opts.OnMessage = func(m prune.Message) {
		if strings.HasPrefix(m.Text, "wrote the index") {
			cancel()
		}
	}
	if _, err := prune.Run(ctx, opts); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	_, err := bundle.Check(t.Context(), opts.Directory, bundle.CheckOptions{})
	wantError(t, err, "is unfinished")
	opts.Index = ""
	if _, report := mustRun(t, nil, opts); report.InputBytes > megabyte {
		t.Errorf("the next run read %d bytes", report.InputBytes)
	}
}
