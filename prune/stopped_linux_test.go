package prune_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// What may and what may not cost a stopped download.

func twelveMegabytes(more ...sample.Entry) []byte {
	var files []sample.Entry
	for i := range 12 {
		files = append(files, kept(i, sample.Noise(uint64(i), megabyte)))
	}
	return sample.StoredGzip(withKernel(append(files, more...)...))
}

func resumable(t *testing.T, source string) prune.Options {
	return prune.Options{Source: source, Targets: []string{"gfx1151"}, Directory: filepath.Join(t.TempDir(), "rocm"), KeepStopped: true, Connections: 1}
}

// stopAtTheCommit makes a run fail once all of its files have arrived.
func stopAtTheCommit(t *testing.T, opts prune.Options) {
	t.Helper()
	hooks := stage.Hooks{KeepsAnySize: true, BeforeChange: func() error { return errors.New("stop") }}
	_, err := prune.Run(t.Context(), prune.WithHooks(opts, hooks))
	wantError(t, err, "stop")
}

// cutAfter makes a run fail in its download, when the server has sent so many bytes.
func cutAfter(t *testing.T, tarball []byte, size int64) (*origin.Server, prune.Options, *atomic.Pointer[origin.Fault]) {
	t.Helper()
	fault := new(atomic.Pointer[origin.Fault])
	server := origin.Start(origin.Config{Content: tarball, Fault: func(request int, _ *http.Request) origin.Fault {
		if request == 1 {
			return origin.Fault{Mishap: origin.Short, After: size}
		}
		return *fault.Load()
	}})
	t.Cleanup(server.Close)
	fault.Store(&origin.Fault{Status: http.StatusForbidden})
	opts := resumable(t, server.URL+"/rocm.tar.gz")
	_, err := prune.Run(t.Context(), prune.WithHooks(opts, stage.Hooks{KeepsAnySize: true}))
	wantError(t, err, "403")
	fault.Store(new(origin.Fault))
	return server, opts, fault
}

func TestADownloadResumesWithoutTheShelfThatItBeganWith(t *testing.T) {
	t.Parallel()
	m, shelf := startMirror(t), t.TempDir()+"/"
	m.publish("10.1.0", twelveMegabytes())
	stock(t, m, "10.1.0", shelf)
	opts := m.options("10.1.0", filepath.Join(t.TempDir(), "rocm"))
	opts.KeepStopped, opts.Index = true, shelf
	stopAtTheCommit(t, opts)
	opts.Index = ""
	if _, report := mustRun(t, nil, opts); report.InputBytes > megabyte {
		t.Errorf("the next run read %d bytes", report.InputBytes)
	}
}

func TestANewETagDuringAResumeDoesNotCostTheDownload(t *testing.T) {
	t.Parallel()
	tarball := twelveMegabytes()
	server, opts, fault := cutAfter(t, tarball, 9*megabyte)
	cutOnce := sync.OnceFunc(func() {
		fault.Store(&origin.Fault{Mishap: origin.Short, After: megabyte, OnMishap: func() { fault.Store(&origin.Fault{ETag: `"another node"`}) }})
	})
	opts.OnMessage = func(m prune.Message) {
		if strings.HasPrefix(m.Text, "resuming") { // the index has been verified by now
			cutOnce()
		}
	}
	_, report := mustRun(t, nil, opts)
	if report.ReusedBytes < 5*megabyte || report.InputBytes > 7*megabyte {
		t.Errorf("it reused %d bytes, and read %d in %d requests", report.ReusedBytes, report.InputBytes, server.Requests.Load())
	}
}

func TestAHalfWrittenFileTakesNoRoomInAStoppedDownload(t *testing.T) {
	t.Parallel()
	_, opts, _ := cutAfter(t, twelveMegabytes(kept(12, sample.Noise(12, 9*megabyte))), 20*megabyte)
	if size := statusOf(t, opts.Directory).Stopped.Bytes; size < 11*megabyte || size > 13*megabyte {
		t.Errorf("the download takes %d bytes", size)
	}
}

func TestHardLinkedFilesOfADownloadAreMovedNotCopied(t *testing.T) {
	t.Parallel()
	m := startMirror(t)
	m.publish("10.1.0", sample.Gzip(withKernel(sample.File("lib/a", "1"), sample.Entry{Name: "lib/b", HardLink: "lib/a"})))
	opts := resumable(t, m.URL+"/"+tarballName("multiarch", "10.1.0"))
	stopAtTheCommit(t, opts)
	staged, err := os.Open(filepath.Join(statusOf(t, opts.Directory).Stopped.Path, "stage/lib/a")) // while it is open, no copy can get its inode
	check(t, err)
	defer staged.Close()
	mustRun(t, nil, opts)
	before, err := staged.Stat()
	if err != nil || !os.SameFile(before, statOf(t, opts.Directory, "lib/a")) || !os.SameFile(before, statOf(t, opts.Directory, "lib/b")) {
		t.Errorf("the files were copied: %v", err)
	}
}

func TestARepairNamesTheDownloadThatItDiscards(t *testing.T) {
	t.Parallel()
	m, dir := startMirror(t), filepath.Join(t.TempDir(), "rocm")
	m.publish("10.1.0", sample.Gzip(withKernel(sample.Kernel("gfx1201"), sample.File("lib/a", "1"))))
	opts := m.options("10.1.0", dir)
	mustRun(t, nil, opts)
	opts.KeepStopped, opts.Targets = true, []string{"gfx1151", "gfx1201"}
	stopAtTheCommit(t, opts)
	check(t, os.Chmod(filepath.Join(dir, "lib/a"), 0o600))
	for _, tt := range []struct {
		isDryRun bool
		want     string
	}{{true, "would discard the stopped download of 10.1.0"}, {false, "discarding the stopped download of 10.1.0"}} {
		var said string
		repair := prune.Options{Directory: dir, DryRun: tt.isDryRun, OnMessage: func(m prune.Message) { said += m.Text + "\n" }}
		if _, err := prune.Install(t.Context(), prune.InstallOptions{Options: withoutFlush(repair)}); err != nil ||
			!strings.Contains(said, tt.want) {
			t.Errorf("%v, and no %q in:\n%s", err, tt.want, said)
		}
	}
}

func TestADryRunWarnsIfTheRealRunDiscardsTheDownload(t *testing.T) {
	t.Parallel()
	for _, losesIndex := range []bool{false, true} {
		m := startMirror(t)
		m.publish("10.1.0", sample.Gzip(withKernel(sample.File("lib/a", "1"))))
		opts := resumable(t, m.URL+"/"+tarballName("multiarch", "10.1.0"))
		stopAtTheCommit(t, opts)
		if losesIndex {
			download := stage.Download{Path: statusOf(t, opts.Directory).Stopped.Path}
			check(t, os.Remove(download.IndexPath()))
		}
		for _, isDryRun := range []bool{true, false} {
			var said string
			again := prune.Options{Directory: opts.Directory, DryRun: isDryRun, OnMessage: func(m prune.Message) { said += m.Text + "\n" }}
			if _, err := prune.Install(t.Context(), prune.InstallOptions{Options: withoutFlush(again)}); err != nil ||
				strings.Contains(said, "discard") != losesIndex {
				t.Errorf("index lost: %v, dry run: %v, error: %v, messages:\n%s", losesIndex, isDryRun, err, said)
			}
		}
	}
}
